"""What a file cannot say about itself."""

from dataclasses import dataclass, field

from zonek.errors import InputError

OFFSET_UNITS: tuple[str, ...] = ("code_points", "utf16", "code_points_lf", "utf16_lf", "graphemes")
SPAN_ENDS: tuple[str, ...] = ("exclusive", "inclusive")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    text_column_name: str | None = field(
        default=None,
        metadata={"help": "The field or column with the text or tokens; in a column file, also its number from 1."},
    )
    label_column_name: str | None = field(
        default=None,
        metadata={"help": "The field or column with the entities or tags; in a column file, also its number from 1."},
    )
    tag_names: list[str] | None = field(
        default=None, metadata={"help": "The names of integer tags, in order from 0, as in: O B-PER I-PER."}
    )
    offset_unit: str | None = field(
        default=None,
        metadata={
            "help": "What offsets count, where the file does not show it. The _lf units count CRLF as one.",
            "choices": OFFSET_UNITS,
        },
    )
    span_end: str | None = field(
        default=None,
        metadata={"help": "Whether a span includes its end offset, if not as its format says.", "choices": SPAN_ENDS},
    )
    skip_bad_records: bool = field(
        default=False, metadata={"help": "Leave out the records that cannot be read, and report how many."}
    )

    def __post_init__(self) -> None:
        for name, choices in (("offset_unit", OFFSET_UNITS), ("span_end", SPAN_ENDS)):
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"--{name} is {getattr(self, name)!r}. Choose one of: {', '.join(choices)}.")

    @property
    def names(self) -> list[str]:
        """`tag_names`, which may also be given as one string with commas."""
        given = [self.tag_names] if isinstance(self.tag_names, str) else self.tag_names or []
        return [name.strip() for names in given for name in names.split(",")]

    def name_of(self, number: int) -> str | None:
        return dict(enumerate(self.names)).get(number)
