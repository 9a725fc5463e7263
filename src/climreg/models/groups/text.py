"""The summary of groups, merged from their own."""

from collections.abc import Sequence

from climreg.models.groups.result import Grouped
from climreg.results.result import summary_text
from climreg.show import text
from climreg.show.text import SummaryPart


def summary(grouped: Grouped) -> text.Text:
    """Say once what all groups say, and stack their tables."""
    summaries = [summary_text(part, notes=False).parts for part in grouped.parts]
    titles = dict.fromkeys(title.rows[0][0] for title, *_ in summaries)
    heading = text.heading(
        f"{next(iter(titles))}, by {grouped.grouping.dim}",
        _merged_facts(grouped, [facts for _, facts, *_ in summaries]),
    )
    bodies = [parts[2:] for parts in summaries]
    paragraphs = grouped.by_names(
        [[part.rows[0][0] for part in body if part.kind == "paragraph"] for body in bodies]
    )
    return text.blocks(heading, *_stacked_tables(grouped, bodies), *paragraphs)


def _merged_facts(grouped: Grouped, facts: Sequence[SummaryPart]) -> list[tuple[str, str]]:
    by_group = [{row[0]: row[1] for row in part.rows} for part in facts]
    merged = []
    for label in dict.fromkeys(label for own in by_group for label in own):
        # The season's own name is all that differs in how the groups were prepared.
        lines = [
            [
                own[label].replace(name, f"each {grouped.grouping.dim}'s")
                if label == "Prepared"
                else own[label]
            ]
            if label in own
            else []
            for name, own in zip(grouped.grouping.names, by_group, strict=True)
        ]
        merged.append((label, "; ".join(grouped.by_names(lines))))
    return merged


def _stacked_tables(grouped: Grouped, bodies: Sequence[Sequence[SummaryPart]]) -> list[text.Text]:
    """Stack the tables that have the same header, and make a table of further labelled lines."""
    rows_by_header: dict[tuple[int, tuple[str, ...]], list[list[str]]] = {}
    for name, body in zip(grouped.grouping.names, bodies, strict=True):
        for part in body:
            if part.kind == "table":
                header, *rows = part.rows
            elif part.kind == "facts":
                header, *rows = map(list, zip(*part.rows, strict=True))
            else:
                continue
            stacked = rows_by_header.setdefault((part.left, tuple(header)), [])
            stacked += [[name, *row] for row in rows]
    tables = []
    for (n_labels, titles), rows in rows_by_header.items():
        if titles[0] == "term":
            terms = [row[1] for row in rows]
            rows = sorted(rows, key=lambda row: terms.index(row[1]))
        columns = dict(zip([grouped.grouping.dim, *titles], zip(*rows, strict=True), strict=False))
        tables.append(text.table(columns, left=n_labels + 1))
    return tables
