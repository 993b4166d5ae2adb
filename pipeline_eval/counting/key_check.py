"""Check the keys before the rows are counted, and see to it that the check still holds for the count.

Most engines give each statement its own snapshot. So if the count finds another number of rows than the check did, it
is made again with a join that notices a repeated key itself, and the keys are checked once more.
"""

from collections.abc import Iterator
from dataclasses import replace

from pipeline_eval.counting.decode import RowsRead
from pipeline_eval.counting.key_shapes import have_one_spelling
from pipeline_eval.counting.lookups import Lookup, Lookups
from pipeline_eval.counting.placeholders import refuse_placeholders, sizes_sql
from pipeline_eval.counts.model import KeyCounts
from pipeline_eval.engines.base import Engine, Row
from pipeline_eval.errors import DataError, listed
from pipeline_eval.formatting import plural
from pipeline_eval.query.request import Request
from pipeline_eval.query.scan import Fault, KeyColumn, KeyTotals, Scan, render


class KeyCheck:
    """The queries on the keys of one scan. A gate that has no key needs none."""

    def __init__(self, engine: Engine, request: Request, scan: Scan, lookups: Lookups) -> None:
        self._engine, self._request, self._scan, self._lookups = engine, request, scan, lookups
        self._source: KeyTotals | None = None
        self._truth = KeyTotals(0)
        self._sizes: list[Row] = []  # Of the source's keys, where a placeholder would merge cases.
        self._changed = False  # Whether the rows changed after they were checked.
        self._may_be_near = any(key.bare_text for key in scan.truth_key)
        match = request.truth and request.truth.match
        self._looks_for_near = self._may_be_near and request.needs_near_keys and not match
        # A key that is lost joins nothing, so the rows that join do not show it. The search for one takes a scan of
        # the truth, which an index would spare. Then it is made only if `no_actual` could hide such a key.
        is_spared = scan.dialect.joins_by_index and (match == "exact" or not request.needs_near_keys)
        self._looks_for_lost = scan.checked_truth != scan.whole_truth and not is_spared
        # Where labels are corrected, a key that joins may still miss its correction.
        self._is_corrected = bool(request.truth and request.truth.time)

    @property
    def queries(self) -> Iterator[Lookup]:
        """Those that a run may send. Each is written only when it is taken."""
        yield from (self._totals_query(key, rows) for key, rows in self._tables())
        if self._looks_for_lost:
            yield self._lost_keys_query()
        optional = {
            "near_keys": self._looks_for_near,
            "repeated_ids": self._scan.other_id,
            "joined_keys": self._request.reports_unmatched_truth and self._scan.dialect.bills_by_scan,
        }
        yield from (self._query(template) for template, is_needed in optional.items() if is_needed)

    def before_counting(self) -> None:
        """Refuse keys on which the join would multiply rows."""
        if self._scan.key and self._source is None:
            self._check()

    def is_outdated(self, read: RowsRead) -> bool:
        """Whether a count that relied on the check saw other rows than it did."""
        return self._source is not None and not self._changed and read.total != self._source.rows

    def guarded_scan(self) -> Scan:
        """The scan for rows that are changing, whose join itself notices a repeated key in the truth."""
        self._changed, scan = True, self._scan
        if not scan.truth:
            return scan
        message = (
            f"The truth changed while it was read, and its key {listed(self._request.key)} is no longer unique, so"
            " predictions would be counted twice. Keep one row per key with a `query`, or add columns to `key`."
        )
        copies = f"COUNT(*) OVER (PARTITION BY {', '.join(key.value for key in scan.truth_key)})"
        truth = render("with_columns", relation=scan.truth, alias="t", columns={"pe_copies": copies})
        return replace(scan, truth=truth, faults=[Fault("t.pe_copies > 1", "t.pe_copies", message), *scan.faults])

    def after_counting(self, read: RowsRead) -> KeyCounts:
        """How many keys repeat, are missing or joined nothing."""
        if self._changed:
            self._check()
        if self._source is None:
            return KeyCounts()
        refuse_placeholders(self._request, self._sizes)
        repeated = self._source.repeated
        unclustered = self._source.across_clusters if self._scan.cluster else repeated
        return KeyCounts(
            repeated_keys=repeated,
            keys_across_clusters=self._source.across_clusters,
            repeated_ids=self._repeated_ids(unclustered),
            unmatched_truth=self._unmatched_truth(read, repeated),
            near_keys=self._near_keys(read),
            missing_keys=self._source.missing + self._truth.missing if read.joined < read.total else 0,
        )

    def _repeated_ids(self, repeated_keys: int) -> int | None:
        if self._request.id_is_key:
            return 0 if self._request.keeps_one_per_key else repeated_keys
        return self._number("repeated_ids") if self._scan.other_id else None

    def _unmatched_truth(self, read: RowsRead, repeated_keys: int) -> int | None:
        if not self._request.reports_unmatched_truth:
            return None
        return max(self._truth.rows - (self._number("joined_keys") if repeated_keys else read.joined), 0)

    def _near_keys(self, read: RowsRead) -> int | None:
        if not self._may_be_near or (read.joined == read.total and not self._is_corrected):
            return 0
        if not self._looks_for_near:
            return None
        return 0 if have_one_spelling(self._engine, self._scan) else self._number("near_keys")

    def _query(self, template: str) -> Lookup:
        """One whose answer is a single number."""
        return Lookup(render(template, scan=self._scan, corrected=self._is_corrected))

    def _lost_keys_query(self) -> Lookup:
        return Lookup(render("lost_keys", scan=self._scan), width=2)

    def _number(self, template: str) -> int:
        return self._lookups.answer(self._query(template))[0]

    def _tables(self) -> list[tuple[list[KeyColumn], str]]:
        """The key of the truth and of the source, each with the FROM clause of its rows."""
        scan = self._scan
        truth = [(scan.truth_key, f"FROM {scan.checked_truth}")] if scan.truth else []
        return [*truth, (scan.key, render("from", scan=scan, joined=False))] if scan.key else []

    def _check(self) -> None:
        *truth, self._source = (self._totals(key, rows) for key, rows in self._tables())
        self._truth = truth[0] if truth else KeyTotals(0)
        if self._looks_for_lost:
            rounded, missing = self._lookups.answer(self._lost_keys_query())
            self._truth = self._truth._replace(rounded=rounded, missing=missing)
        key = listed(self._request.key)
        if self._source.rounded or self._truth.rounded:
            raise DataError(
                f"The key {key} holds numbers that were stored as floats and are too long for them, such as"
                " 1.23457E+15. Their last digits are lost, so they would join the wrong rows. Export the key as text"
                " or as integers."
            )
        if self._truth.repeated:
            raise DataError(self._why_not_unique(self._truth.repeated))

    def _why_not_unique(self, repeated: int) -> str:
        truth = self._request.truth
        assert truth
        key = listed(truth.key.values())
        if truth.time:
            return (
                f"In the truth, {plural(repeated, 'value')} of the key {key} had rows that differ at the same latest"
                f" {truth.time!r}, so the label is not known. Name a finer `truth.time`, or keep one with a `query`."
            )
        occur = "occurs" if repeated == 1 else "occur"
        return (
            f"The key {key} is not unique in the truth: {repeated:,} of its values {occur} more than once, so"
            " predictions would be counted twice. If labels get corrected, name their time as `truth.time`. Otherwise"
            " keep one row per key with a `query`, or add columns to `key`."
        )

    def _totals_query(self, key: list[KeyColumn], rows: str) -> Lookup:
        cluster = self._scan.cluster
        in_source = cluster.sql if cluster and key is self._scan.key and not cluster.from_truth else None
        is_sized = key is self._scan.key and self._request.keeps_one_per_key and self._request.missing_ids != ()
        sizes = sizes_sql(self._engine, self._scan) if is_sized else None
        sql = render("keys", scan=self._scan, key=key, rows=rows, cluster=in_source, sizes=sizes)
        return Lookup(sql, len(KeyTotals._fields), has_groups=is_sized)

    def _is_quick_way_worth_it(self, key: list[KeyColumn]) -> bool:
        """Whether to try the engine's `quick_key_totals`, which can only show that no key repeats.

        It reads a key of numbers twice, which costs too much if the truth is first ranked or cut to the window.
        """
        if key is self._scan.key:
            return not self._request.repeats
        return bool(key[0].bare_text) or not (self._is_corrected or self._scan.checked_truth != self._scan.whole_truth)

    def _totals(self, key: list[KeyColumn], rows: str) -> KeyTotals:
        if self._is_quick_way_worth_it(key) and (quick := self._engine.quick_key_totals(key, rows)):
            return quick
        if not (query := self._totals_query(key, rows)).has_groups:
            return KeyTotals(*self._lookups.answer(query))
        groups = self._engine.fetch_all(query.sql)
        self._sizes = [group[query.width :] for group in groups]
        return KeyTotals(*(sum(int(group[at] or 0) for group in groups) for at in range(query.width)))
