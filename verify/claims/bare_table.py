"""A table in a file of its own, with the command line supplying what it leaves out."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from derivations.catalogue import Definition
from derivations.errors import Refusal
from derivations.settings import SETTINGS
from verify.claims.assembly import Shared, merged
from verify.claims.document import Document
from verify.claims.reader import ClaimsFile
from verify.claims.schema import CellKeys
from verify.claims.side_files import read_population
from verify.claims.tables.formats import read_table
from verify.claims.tables.headings import Headings
from verify.claims.tables.markup import plain
from verify.claims.tables.reading import read_grid
from verify.claims.values import Keys


def read_bare_table(
    path: Path,
    name: str,
    definitions: Mapping[str, Definition] | None = None,
    heading: Sequence[str] = (),
    table: str | None = None,
    population: Path | None = None,
    **flags: str,
) -> ClaimsFile:
    """`name` starts each cell's id. The rest are the flags of `check`, such as quantity="are"."""
    headings = _mapped(heading, Headings(definitions))
    keys: Keys = {"setting": read_population(population) if population else {}}
    for key, text in flags.items():
        keys = merged(keys, _flag_keys(key, text, headings))
    if "loss" in keys and "method" in keys:
        raise Refusal("Give --loss or --method, not both.")
    grid = read_table(path, headings, table)
    keys |= {"id": name, "title": grid.caption or path.name, "location": path.name}
    reading = read_grid(grid, keys, headings, Shared(headings.definitions))
    return ClaimsFile(path.name, reading.claims, readings=(reading,))


def _mapped(mappings: Sequence[str], headings: Headings) -> Headings:
    """Each mapping is "HEADING=MEANING". Either side may have a = of its own, so each split is tried."""
    for mapping in mappings:
        splits = [(mapping[:at], mapping[at + 1 :]) for at, sign in enumerate(mapping) if sign == "=" and at]
        if not splits:
            raise Refusal(f"--heading takes HEADING=MEANING, such as 'Ours=dwd(q=1)', not {mapping!r}.")
        headings.map(*next((split for split in splits if headings.meaning(plain(split[1]))), splits[0]))
    return headings


def _flag_keys(key: str, text: str, headings: Headings) -> Keys:
    """A quantity or a loss may be given in a heading's words, such as "a*" or "Smooth SVM"."""
    if key in SETTINGS:
        if "," in text or ":" in text:
            raise Refusal(f"{SETTINGS[key].flag} takes one number here, such as 0.5, not {text!r}.")
        return Document(SETTINGS[key].flag, {"setting": {key: text}}).read_as(CellKeys).given()
    meant: Keys = {}
    for term in headings.meaning(text) or ():
        meant = merged(meant, term.keys)
    return (
        meant
        if meant.keys() - {"setting"} == {key}
        else Document(f"--{key}", {key: text}).read_as(CellKeys).given()
    )
