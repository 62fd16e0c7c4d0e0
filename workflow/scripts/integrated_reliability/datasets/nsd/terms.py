"""NSD's conditions of use, which its bucket does not enforce."""

from integrated_reliability.errors import InputError

AGREEMENT = "https://forms.gle/xue2bCdM9LaFNMeb7"
TERMS = "https://cvnlab.slite.com/api/s/note/9dgh5HCqgZYhMoAESZBS86/Terms-and-Conditions"


def require_accepted(accepted: bool) -> None:
    """Refuse to go on until the user has accepted the terms."""
    if not accepted:
        raise InputError(
            f"NSD is used only once you accept its terms. Read {TERMS} and fill in the Data Access "
            f"Agreement at {AGREEMENT} ; then set `accept_terms: true` for the dataset in your "
            "config."
        )
