"""Prints a model's step: its features, and the clock that runs its network. Every backend shares this."""

from collections.abc import Iterator
from contextlib import contextmanager

from device.channels import FRESH
from device.detect.frozen import NO_SCORE
from device.reading import ABSENT
from host.freeze.listing import Listing, plus
from host.graph.features import FORGET_S
from host.graph.frontend import MEDIAN_LENGTH, Frontend
from host.graph.model import Model
from host.graph.ops import Window

NETWORK_CALL = "_network()"


class StepSource:
    """Lays out the start of the model's memory: baselines, outputs, the clock, then features."""

    def __init__(self, code: Listing, model: Model, frontend: Frontend) -> None:
        self._code, self._frontend, self._period_s = code, frontend, model.period_s
        self.baselines = code.reserve(len(frontend.baselines))
        self.output = code.reserve(model.output.index.size)
        has_windows = any(isinstance(op, Window) for op in model.ops)
        self._has_clock = has_windows or model.period_s > 1 or bool(model.labels)
        self.clock = code.reserve(self._has_clock)  # 0 until the first tick has filled the windows
        self.features = code.reserve(len(frontend.features))
        self.feature_offset = code.offset_for([row.bounds[0] for row in frontend.features])

    def lines(self) -> list[str]:
        code = self._code
        code.write("n = 0")
        if self._is_direct():
            code.heading("Features, straight from the reading")
            self._direct_features()
        else:
            code.heading("Levels: each channel, clipped and smoothed; 0 where it is absent")
            levels = self._levels()
            if self._frontend.baselines:
                code.heading("Baselines follow their levels")
                self._track_baselines(levels)
            code.heading("Features: each level, less its baseline, scaled")
            self._features(levels)
        code.heading("The score, unless every channel is absent")
        self._tick()
        return code.take_lines()

    @contextmanager
    def _if_present(self, slot: str, offsets: list[int], i: str) -> Iterator[None]:
        """Inside, x is the slot's value plus its offset. Otherwise it is 0."""
        code = self._code
        value = f"r[{slot}] + {-ABSENT}"
        # The mask gives the same bits whether or not viper's pointer extends the sign.
        code.write(f"x = ({value}) & {-2 * ABSENT - 1}" if code.unsigned else f"x = {value}")
        with code.block("if x"):
            code.write(f"x -= {plus(code.column([-offset for offset in offsets], i), -ABSENT)}")
            yield

    def _is_direct(self) -> bool:
        return not self._frontend.baselines and not any(
            row.median or row.log for row in self._frontend.levels
        )

    def _direct_features(self) -> None:
        """Features that only scale a channel need no levels: the two clips become one."""
        code, rows = self._code, self._frontend.features
        levels = [self._frontend.levels[row.level] for row in rows]
        ends = [
            [min(max(end - row.centre, row.low), row.high) for end in (level.bottom, level.top)]
            for row, level in zip(rows, levels, strict=True)
        ]
        with code.loop("i", len(rows)) as i:
            offsets = [level.offset - row.centre for row, level in zip(rows, levels, strict=True)]
            with self._if_present(code.column([level.slot for level in levels], i), offsets, i):
                code.write("n = 1")
                self._scale(i, *zip(*ends, strict=True))
            self._store(i)

    def _levels(self) -> int:
        code, rows = self._code, self._frontend.levels
        slots, offsets, bottoms, tops, medians, logs = map(list, zip(*rows, strict=True))
        levels = code.reserve(len(rows))
        with code.loop("i", len(rows)) as i:
            code.write(f"k = {code.column(slots, i)}")
            with self._if_present("k", offsets, i):
                code.clip("x", code.column(bottoms, i), code.column(tops, i))
                if any(logs):
                    with code.when(logs, i):
                        code.log2("x")
            if any(medians):
                with code.when(medians, i):
                    with code.block(f"if x == 0 or (r[{FRESH}] >> k) & 1"):
                        self._median(i)
                    code.write(f"else: x = m[{plus(i, levels)}]")
            code.write(f"m[{plus(i, levels)}] = x", "n |= x")
        return levels

    def _median(self, i: str) -> None:
        code, count, kept = self._code, len(self._frontend.levels), MEDIAN_LENGTH - 1
        histories = code.reserve(kept * count)
        code.write(
            f"k = {code.column(range(histories, histories + kept * count, kept), i)}",
            "a = m[k]; b = m[k + 1]; c = m[k + 2]; d = m[k + 3]",
            "m[k] = b; m[k + 1] = c; m[k + 2] = d; m[k + 3] = x",
        )
        with code.block("if a and b and c and d and x"):
            # The two middle values of the older four bound the median.
            code.write(
                "if a > b: e = a; a = b; b = e",
                "if c > d: e = c; c = d; d = e",
                "if c > a: a = c",
                "if d < b: b = d",
                "if a > b: e = a; a = b; b = e",
            )
            code.clip("x", "a", "b")
        code.write("else: x = 0")

    def _track_baselines(self, levels: int) -> None:
        code, rows = self._code, self._frontend.baselines
        level, fraction, up, down, freezes, start_below = map(list, zip(*rows, strict=True))
        absences = code.reserve(len(rows))
        with code.loop("i", len(rows)) as i:
            gone_s = f"m[{plus(i, absences)}]"
            code.write(f"x = m[{code.column([levels + n for n in level], i)}]", f"b = {gone_s}")
            with code.block("if x"):
                code.write("b = 0", f"a = m[{i}]", f"k = {code.column(fraction, i)}")
                with code.block("if a == 0"):
                    code.write("a = x")
                    code.clip("a", None, code.column(start_below, i))
                    code.write("a <<= k")
                code.write("x = (x << k) - a")
                if any(freezes):
                    with code.when(freezes, i):
                        code.write("if hold: x = 0")
                code.write(f"if x > 0: x >>= {code.column(up, i)}", f"else: x >>= {code.column(down, i)}")
                code.write(f"m[{i}] = a + x")
            with code.block("elif hold == 0"):
                code.write(f"if b < {FORGET_S - 1}: b += 1", f"else: m[{i}] = 0")
            code.write(f"{gone_s} = b")

    def _features(self, levels: int) -> None:
        code, rows, baselines = self._code, self._frontend.features, self._frontend.baselines
        with code.loop("i", len(rows)) as i:
            code.write(f"x = m[{code.column([levels + row.level for row in rows], i)}]")
            with code.block("if x"):
                code.write(f"x -= {code.column([row.centre for row in rows], i)}")
                if baselines:
                    # A shift of 30 leaves nothing of any baseline, for the features that have none.
                    shifts = [
                        30 if row.baseline is None else baselines[row.baseline].fraction for row in rows
                    ]
                    address = code.column([row.baseline or 0 for row in rows], i)
                    code.write(f"x -= m[{address}] >> {code.column(shifts, i)}")
                self._scale(i, tuple(row.low for row in rows), tuple(row.high for row in rows))
            self._store(i)

    def _scale(self, i: str, lows: tuple[int, ...], highs: tuple[int, ...]) -> None:
        code, rows = self._code, self._frontend.features
        code.clip("x", code.column(lows, i), code.column(highs, i))
        gain, shift = code.column([row.gain for row in rows], i), code.column([row.shift for row in rows], i)
        code.write(f"x = x * {gain} >> {shift}")

    def _store(self, i: str) -> None:
        code, absent = self._code, [row.absent for row in self._frontend.features]
        if any(absent):
            code.write(f"else: x = {code.column(absent, i)}")
        code.write(f"m[{plus(i, self.features)}] = {plus('x', self.feature_offset)}")

    def _tick(self) -> None:
        code, clock = self._code, f"m[{self.clock}]"
        if self._has_clock:
            code.write(f"if n == 0: {clock} = 0; return {NO_SCORE}")
            code.write(f"if {clock} > 1: {clock} = {clock} - 1")
            with code.block("else"):
                code.write(NETWORK_CALL, f"{clock} = {self._period_s}")
        else:
            code.write(f"if n == 0: return {NO_SCORE}", NETWORK_CALL)
        code.write(f"return m[{self.output}]")
