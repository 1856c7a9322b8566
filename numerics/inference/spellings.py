"""Text that is no level of a factor, as patterns for Arrow's regular expressions."""

# A spreadsheet's errors, in any language: #REF!, #DIV/0!, #NAME?, Err:502, and a cell too narrow to show.
SPREADSHEET_ERROR = r"^(#[¡¿]?[\p{Lu}/0_.]+[!?]|#{3,}|Err:\d{3})$"
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|(nov|dec)(ember)?)\.?"
)
DATE = (
    r"(?i)^((\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)([T ]\d\d?:.*)?"
    rf"|\d\d?[- ]{_MONTH}([- ]\d{{2,4}})?|{_MONTH}[- ](\d\d?, )?\d{{2,4}}|\d\d?:\d\d:\d\d.*)$"
)
