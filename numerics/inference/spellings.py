"""Text that is no level of a factor, as patterns for Arrow's regular expressions."""

# A spreadsheet's errors, in any language: #REF!, #NAME?, #N/D, #GETTING_DATA, Err:502, and a cell too narrow
# to show. The few with no punctuation all translate #N/A. They are listed, since a tag looks the same.
SPREADSHEET_ERROR = (
    r"^(#[¡¿]?[\p{Lu}/0_.]+[!?]|#\p{Lu}+([/_.]\p{Lu}+)+\.?|#(N[ADV]|YOK|BRAK|HIÁNYZIK|NEDOSTUPNÝ)"
    r"|#{3,}|(Err(or?|ore|eur)?|Fehler|Fout) ?: ?\d{3})$"
)
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|(nov|dec)(ember)?)\.?"
)
# Full stops between short numbers, as in 1.2.10, make a version.
_IN_NUMBERS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
    r"|(19|20)\d\d[-/](0[1-9]|1[0-2])|(0?[1-9]|1[0-2])[-/](19|20)\d\d"
)
_DAY = r"(\d\d?|\d{4})(\.|st|nd|rd|th)?"
_IN_WORDS = rf"{_DAY}[-/ ]?{_MONTH}(,?[-/ ]?\d{{2,4}})?|{_MONTH}[-/ ]({_DAY},?[-/ ])?\d{{1,4}}"
_IN_ANY_LANGUAGE = r"\d\d?\.? (de )?\p{L}{3,}\.? (de )?(19|20)\d\d"
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
# 1:20 is a ratio.
_TIME = r"\d\d?:\d\d:\d\d.*|([01]\d|2[0-3]):[0-5]\d|\d\d?(:\d\d)? ?[ap]\.?m\.?"
DATE = (
    rf"(?i)^(({_WEEKDAY})?({_IN_NUMBERS}|{_IN_WORDS}|{_IN_ANY_LANGUAGE})(([T :]|, | at )\d\d?:.*)?|{_TIME})$"
)
