"""Labels and headers, which people and programs spell in several ways."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

# How R, pandas, MATLAB, BIDS and spreadsheets write a label that is absent, in lower case.
_ABSENT = {"", "na", "nan", "<na>", "n/a", "#n/a", "null", "<missing>", "<undefined>", "-"}
_DECIMAL = re.compile(r"-?\d+([.,]\d+(e[-+]\d\d)?|e\+\d\d)", re.IGNORECASE)


def _without_decimals(cell: str) -> str | None:
    """Turn 5.0 into 5, give None for a fraction, and leave anything else as it is."""
    if not _DECIMAL.fullmatch(cell):
        return cell
    number = Decimal(cell.replace(",", "."))
    return str(int(number)) if number == int(number) else None


def as_ids(cells: Sequence[str]) -> list[str]:
    """Undo the decimals that whole numbers get in a column of floats, unless some are fractions."""
    plain = {cell: _without_decimals(cell) for cell in set(cells)}
    return list(cells) if None in plain.values() else [plain[cell] or "" for cell in cells]


def label_key(label: str) -> str:
    """Reduce a label to what stays the same however it is typed."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
    key = _without_decimals(key) or key
    return str(int(key)) if key.isdecimal() else key


def one_spelling(labels: Sequence[str]) -> list[str]:
    """Give labels such as V1 and v1 their commonest spelling, and absent ones the empty one."""
    commonest = dict.fromkeys(_ABSENT, "")
    spelling = {
        label: commonest.setdefault(label_key(label), label)
        for label, _ in Counter(labels).most_common()
    }
    return [spelling[label] for label in labels]


def header_key(header: str) -> str:
    """Reduce a header to its words, so that `Trial ID`, `trialId` and `trial_id` are one."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))
