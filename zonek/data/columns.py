"""Column files: a token and its tag on each line, and a blank line between sentences.

Lines repeat heavily, so the layout is told from the distinct lines, and each is parsed once.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from zonek.data import fields
from zonek.data.example import Example
from zonek.data.report import BadRecord, Report, show
from zonek.data.tags import Tag, marks_ends, parse_tag, read_tag, tagged_example
from zonek.data.text import lines_of
from zonek.errors import InputError

SEPARATORS = ("\t", " ", ",", ";", "，", "|")  # " " stands for any run of white space
_BREAK = re.compile(r'[\s,;]*|\ufeff?"?-DOCSTART-.*|""([,;\t]"")*')
_POSITIONED = re.compile(r"(.)\ufffd?[0-9]{1,3}", re.DOTALL)
_HANZI = re.compile(r"[\u3400-\u9fff]")
_CLAUSE = re.compile(r"[\u3400-\u9fff]{2}[，。！？；]")


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    token: int
    tag: int
    sentence: int | None  # a column whose value changes with the sentence
    first_line: int


Row = tuple[str, Tag, str]  # token, tag, sentence id


def read_columns(text: str, source: str, report: Report) -> list[Example]:
    layout = _find_layout(text, source, report)
    rows: dict[str, Row | BadRecord | None] = {}
    for line in islice(lines_of(text), layout.first_line - 1, None):
        if line not in rows:
            try:
                rows[line] = None if _BREAK.fullmatch(line) else _parse(line, layout, report)
            except BadRecord as error:
                rows[line] = error.with_traceback(None)
    _drop_positions(rows)
    closed = marks_ends(row[1] for row in rows.values() if isinstance(row, tuple))

    examples, unsplit = [], []
    for number, sentence in _sentences(text, rows, layout, source, report):
        tokens, tags, _ = zip(*sentence, strict=True)
        examples.append(tagged_example(tokens, tags, closed, f"{source}, line {number}", report))
        if len(tokens) < len(examples[-1]["text"]) and (token := _whole_sentence(tokens)):
            unsplit.append((number + tokens.index(token), token))
    from_label_studio = " -X- _ " in text and any(_CLAUSE.search(token) for _, token in unsplit)
    if from_label_studio or len(unsplit) > len(examples) / 2:
        raise InputError(
            f"{source}, line {unsplit[0][0]}: a whole sentence is one token ({show(unsplit[0][1])}), so the entities' "
            "boundaries are lost. Label Studio's CoNLL export does this to Chinese: export JSON from it instead."
        )
    return examples


def _sentences(
    text: str, rows: dict[str, Row | BadRecord | None], layout: Layout, source: str, report: Report
) -> Iterator[tuple[int, list[Row]]]:
    """Each sound sentence, with the number of its first line."""
    sentence: list[Row] = []
    start, current, sound = 0, "", True
    for number, line in islice(enumerate(lines_of(text), 1), layout.first_line - 1, None):
        row = rows[line]
        if isinstance(row, BadRecord):
            if not sentence and line.startswith("#") and len(line.split()[0]) + len(line.split()) > 3:
                report.note("comment lines skipped", f"{source}, line {number}")
            elif sound:
                report.bad(f"{source}, line {number}", str(row))
                sound = False
            continue
        if row is None or row[2] not in ("", current):
            if sentence and sound:
                yield start, sentence
            sentence, sound, current = [], sound or row is None or bool(sentence), row[2] if row else ""
        if row:
            start = start if sentence else number
            sentence.append(row)
    if sentence and sound:
        yield start, sentence


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split()
    if '"' not in line:
        return line.split(separator)
    # Not the csv module: a lone quote is a token, unless a spreadsheet wrote the file.
    mark = re.escape(separator)
    cells = re.findall(
        rf'(?:^|(?<={mark}))(?: *"((?:[^"]|"")*)" *(?={mark}|$)|([^{mark}]*))(?:{mark}|$)', line + separator
    )
    return [quoted.replace('""', '"') or bare for quoted, bare in cells[:-1]]


def _parse(line: str, layout: Layout, report: Report) -> Row:
    cells = _split(line, layout.separator)
    if layout.separator == "\t" and len(cells) == 1:  # a line added by hand
        cells = line.split()
    if layout.separator == " " and len(cells) == layout.width - 1 and layout.token == 0 and line[0].isspace():
        cells.insert(0, line[0])
    elif len(cells) > layout.width and cells[layout.token : layout.token + 2] == ["", ""]:
        cells[layout.token : layout.token + 2] = [layout.separator]
    if len(cells) <= max(layout.token, layout.tag) or any(cell.strip() for cell in cells[layout.width :]):
        raise BadRecord(f"{show(line)} does not have the {layout.width} columns of the other lines")
    cell = cells[layout.token]
    token = cell.strip() or cell[:1] or " "  # an editor strips a space token, and leaves its tag
    if len(token) > 1:
        token = token.removeprefix("\ufeff")  # where files were joined
    sentence = cells[layout.sentence].strip() if layout.sentence is not None and layout.sentence < len(cells) else ""
    return token, read_tag(cells[layout.tag], report), sentence


def _find_layout(text: str, source: str, report: Report) -> Layout:
    options = report.options

    def is_tag(cell: str) -> bool:
        return parse_tag(cell) is not None or (bool(options.tag_names) and cell.strip().isdecimal())

    def is_row(line: str, separator: str) -> bool:
        return any(map(is_tag, _split(line, separator)[1:])) or (line[:1].isspace() and is_tag(line))

    head = list(islice(lines_of(text), 2000))
    sample = [line for line in head if not _BREAK.fullmatch(line)]
    separator = max(SEPARATORS, key=lambda mark: sum(is_row(line, mark) for line in sample))
    table = [_split(line, separator) for line in sample if is_row(line, separator)]
    if len(table) < max(1, len(sample) / 4):
        raise InputError(
            f"{source}, line {head.index(sample[0]) + 1 if sample else 1}: found {show(sample[0] if sample else '')}, "
            "not a token and a tag such as B-PER (integer tags need --tag_names), nor any other labelled format. "
            "A file without labels is usable for prediction only."
        )
    width = Counter(map(len, table)).most_common(1)[0][0]
    width = max(width, 2)
    columns = list(zip(*(cells for cells in table if len(cells) == width), strict=True)) or [(" ",), ("O",)]

    header: list[str] = []
    first_line = 1
    for line in head:
        cells = [cell.strip() for cell in _split(line, separator)]
        if not _BREAK.fullmatch(line):
            named = fields.matching(cells, [*fields.TOKENS, *fields.LABELS, options.label_column_name or "tag"])
            if is_row(line, separator) or (len(cells[0]) == 1 and cells[0] != "#" and not named):
                break
            if named and len(cells) == width:
                header = cells
            else:
                header = cells if len(cells) == width else header
                report.note("title lines skipped", f"{source}, line {first_line}: {show(line)}")
        first_line += 1

    def column(given: str | None, usual: tuple[str, ...], flag: str) -> int | None:
        if given and given not in header and given.isdecimal() and 1 <= int(given) <= width:
            return int(given) - 1
        if given or fields.matching(header, usual):
            return header.index(fields.pick(header or map(str, range(1, width + 1)), given, usual, flag, source))
        return None

    tag = column(options.label_column_name, fields.LABELS, "label_column_name")
    if tag is None:
        tag = _tag_column(columns, [sum(map(is_tag, cells)) for cells in columns], source, report)
    token = column(options.text_column_name, fields.TOKENS + fields.TEXT, "text_column_name")
    if token is None:  # the first column that is not a numbering
        words = (i for i, cells in enumerate(columns) if i != tag and not _is_numbering(cells))
        token = next(words, 0)
    sentence = column(None, fields.SENTENCE_IDS, "")
    if sentence is None and len(sample) >= len(head) - first_line:  # no blank lines: look for a sentence number
        numbered = (i for i, cells in enumerate(columns[:token]) if i != tag and _is_sentence_number(cells))
        sentence = next(numbered, None)
    return Layout(separator, width, token, tag, sentence, first_line)


def _tag_column(columns: list[tuple[str, ...]], counts: list[int], source: str, report: Report) -> int:
    """The last column of tags, as in CoNLL-2003. Bare B and I beside labelled tags are word boundaries."""
    tagged = [i for i in range(1, len(columns)) if counts[i] >= 0.9 * max(counts[1:])]
    labelled = [i for i in tagged if any((parse_tag(cell) or "  ")[1].strip() for cell in columns[i])]
    choices = labelled or tagged
    if len(choices) > 1:
        where = f"{source}, column {choices[0] + 1}; --label_column_name {choices[0] + 1} reads it"
        report.note("other columns of tags ignored", where)
    return choices[-1]


def _is_numbering(cells: tuple[str, ...]) -> bool:
    return all(cell.strip().isdecimal() or not cell.strip() for cell in cells)


def _is_sentence_number(cells: tuple[str, ...]) -> bool:
    numbers = [int(cell) for cell in cells if cell.strip().isdecimal()]
    return numbers == sorted(numbers) and 0 < len(set(numbers)) < len(cells)


def _drop_positions(rows: dict[str, Row | BadRecord | None]) -> None:
    """Weibo glues each character's position in its word to it. Only the whole file can show this: `30` is also a word."""
    sound = {line: row for line, row in rows.items() if isinstance(row, tuple)}
    chinese = [token for token, _, _ in sound.values() if not token.isascii()]
    if sum(bool(_POSITIONED.fullmatch(token)) for token in chinese) <= len(chinese) / 2:
        return
    for line, (token, tag, sentence) in sound.items():
        if match := _POSITIONED.fullmatch(token):
            rows[line] = match[1], tag, sentence
        elif token.isdecimal() and line[0].isspace():
            rows[line] = line[0], tag, sentence
        else:
            rows[line] = BadRecord(f"{show(token)} is not a character and its position, as the other tokens are")


def _whole_sentence(tokens: tuple[str, ...]) -> str | None:
    for token in tokens:
        if _CLAUSE.search(token) or len(_HANZI.findall(token)) >= (5 if len(tokens) == 1 else 20):
            return token
    return None
