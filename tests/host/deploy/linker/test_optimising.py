"""Merging functions, and sharing locals and names, must leave what a program does as it was."""

import random
from textwrap import dedent, indent

import pytest

from device.source_map import real_calls, real_message
from host.deploy.linker.joining import Host
from tests.host.deploy.linker.test_linker import HOSTS, linked, printed

LOCALS = "a", "b", "c", "d"


class Writer:
    """Random functions and methods that call earlier ones, change shared state, and print as they go."""

    def __init__(self, seed):
        self.random, self.uncalled, self.known = random.Random(seed), [], []

    def call(self, depth):
        callees = self.uncalled or self.known
        name = self.uncalled.pop() if self.uncalled else self.random.choice(callees)
        first, second = self.value(depth), self.value(depth)
        arguments = self.random.choice([first, f"{first}, {second}", f"b={first}, a={second}"])
        return f"self.{name}({arguments})" if name[0] == "m" else f"{name}(self, {arguments})"

    def value(self, depth=2):
        forms = ["{local}", "{local}", "{number}", "self.total", "ticks"]
        if depth:
            forms += ["({} + {})", "({} and {})", "({} or {})", "({} if {} % 2 else {})", "({} < {})"]
            forms += ["tick({})", "(9 // {})", "[{}, {}][1]", "sum([{local} + n for n in (1, 2)])"]
            forms += ["call"] * (8 if self.uncalled else bool(self.known))
        form = self.random.choice(forms)
        if form == "call":
            return self.call(depth - 1)
        parts = [self.value(depth - 1) for _ in range(form.count("{}"))]
        return form.format(*parts, local=self.random.choice(self.locals), number=self.random.randrange(4))

    def block(self, depth, in_loop=False):
        before = self.locals
        lines = "\n".join(self.statement(depth, in_loop) for _ in range(self.random.randint(1, 3)))
        self.locals = before
        return indent(lines, "    ")

    def statement(self, depth, in_loop):
        kinds = ["set", "set", "add", "store", "alone", "print", "return", *["break", "continue"] * in_loop]
        kind = self.random.choice(kinds + ["if", "if", "else", "for", "except", "finally"] * bool(depth))
        name, value = self.random.choice(LOCALS if kind == "set" else self.locals), self.value()
        if kind == "set":
            self.locals = (*self.locals, name)
        forms = {
            "set": f"{name} = {value}",
            "add": f"{name} += {value}",
            "store": f"self.total = {value} % 7",
            "alone": value,
            "print": f"print({value})",
            "return": f"return {value}",
            "if": f"if {value}:\n{{}}",
            "else": f"if {value}:\n{{}}\nelse:\n{{}}",
            "for": f"for {name} in (1, {value}):\n{{}}",
            "except": f"try:\n{{}}\nexcept ZeroDivisionError as error:\n    print(repr(error), {value})",
            "finally": f"try:\n{{}}\nfinally:\n    print({value})",
        }
        form = forms.get(kind, kind)
        return form.format(
            *(self.block(depth - 1, in_loop or kind == "for") for _ in range(form.count("{}")))
        )

    def function(self, name):
        self.locals = LOCALS[:2]
        body = self.block(2) + "\n" if self.random.random() < 0.7 else ""
        source = f"def {name}(self, a, b=3):\n{body}    return {self.value()}\n"
        self.known.append(name)
        self.uncalled.append(name)
        return source

    def program(self):
        names = [self.random.choice("fm") + f"_{number}" for number in range(12)]
        sources = {name: self.function(name) for name in names}
        methods = indent("".join(sources[name] for name in names if name[0] == "m"), "    ")
        functions = "".join(sources[name] for name in names if name[0] == "f")
        self.locals = ("start",)
        calls = "".join(f"    attempt(lambda: {self.call(0)})\n" for _ in range(2))
        return dedent("""
            ticks = 0
            def tick(value):
                global ticks
                ticks += 1
                return value
            def attempt(work):
                try:
                    print(work(), ticks)
                except ZeroDivisionError:
                    print("raised", ticks)
            class Thing:
                total = 1
            {}{}
            def begin(self, start):
            {}
            def run():
                for start in range(4):
                    begin(Thing(), start)
        """).format(methods, functions, calls)


def test_random_programs_print_the_same(tmp_path):
    functions_before = functions_after = 0
    for seed in range(80):
        program = {"device/__init__.py": "", "device/main.py": Writer(seed).program()}
        sources = linked(program).sources
        expected = printed(tmp_path / "before", program)
        assert "Traceback" not in expected
        assert printed(tmp_path / "after", sources) == expected, seed
        functions_before += program["device/main.py"].count("def ")
        functions_after += sources["device/main.py"].count("def ")
    assert functions_after < 0.75 * functions_before


TRAPS = {
    "a local that a loop carries round": """
        def run():
            for step in range(3):
                if step:
                    print(last)
                last = step
                other = 10 * step
                print(other)
    """,
    "closures that are made in a loop": """
        def adder(amount):
            return lambda value: value + amount
        class Adders:
            def __init__(self):
                self.all = []
                for amount in range(3):
                    made = adder(amount)
                    self.all.append(made)
        def run():
            print([add(10) for add in Adders().all])
    """,
    "a closure over an argument that changes later": """
        def adder(amount):
            return lambda value: value + amount
        class Adder:
            def __init__(self, amount):
                made = adder(amount)
                amount = 0
                self.made = made
        def run():
            print(Adder(5).made(10))
    """,
    "a method that a subclass replaces": """
        class Base:
            def _name(self):
                return "base"
            def show(self):
                return self._name()
        class Derived(Base):
            def _name(self):
                return "derived"
        def run():
            for thing in Base(), Derived():
                print(thing.show())
    """,
    "a method that is called through its class": """
        class Thing:
            def twice(self, value):
                return 2 * value
        def run():
            print(Thing.twice(Thing(), 4))
    """,
    "a base that is fetched by name": """
        class Base:
            def __init__(self):
                self._first = 1
            def first(self):
                return self._first
        Fetched = __import__("sys").modules[__name__].Base
        class Derived(Fetched):
            def __init__(self):
                super().__init__()
                self._second = 2
            def second(self):
                return self._second
        def run():
            print(Derived().first(), Derived().second())
    """,
    "a call inside another of the same function": """
        def show(value):
            print(value)
            return value + 1
        def run():
            last = show(show(1))
            print(last)
    """,
    "an attribute that is only counted up": """
        class Thing:
            def __init__(self):
                self.uses = 0
                self.uses += 1
        def run():
            print(bool(Thing()))
    """,
    "a `self` that only `super` uses": """
        class Base:
            def scaled(self, factor):
                return self.size * factor
        class Derived(Base):
            size = 2
            def scaled(self, factor):
                more = factor + 1
                return super().scaled(more)
        def run():
            print(Derived().scaled(3))
    """,
    "a method that is named like a built-in": """
        class Thing:
            def divmod(self, value):
                return "ours"
        def run():
            thing = Thing()
            print(thing.divmod(1), divmod(7, 2))
    """,
    "a class that is held in a local": """
        class Thing:
            def scaled(self, value=5):
                return 2 * value
        def run():
            kind = Thing
            print(kind.scaled(Thing()))
    """,
    "a built-in that the caller has an argument for": """
        def least(values):
            return min(values)
        def show(min):
            print(min, least([3, 4]))
        def run():
            for work in [show]:
                work(min=1)
    """,
    "an inner function that is called with a keyword": """
        def doubler():
            return lambda value: 2 * value
        class Thing:
            def __init__(self):
                self.double = doubler()
        def run():
            print(Thing().double(value=4))
    """,
    "a class inside a function": """
        def run():
            first = 1
            print(first)
            class Inner:
                size = 2
            print(Inner.size)
    """,
    "a base under another name": """
        class Base:
            def __init__(self):
                self._first, self._second = 1, 2
        Chosen = Base
        class Derived(Chosen):
            def __init__(self):
                super().__init__()
                print(self._second, self._first)
        def run():
            Derived()
    """,
}


@pytest.mark.parametrize("trap", TRAPS)
def test_what_only_looks_safe_to_change_stays(tmp_path, trap):
    program = {"device/__init__.py": "", "device/main.py": TRAPS[trap]}
    expected = printed(tmp_path / "before", program)
    assert expected and "Traceback" not in expected
    assert printed(tmp_path / "after", linked(program).sources) == expected


def test_an_import_that_is_replaced_later_is_not_shared(tmp_path):
    program = {
        "device/__init__.py": "",
        "device/first.py": "from math import floor\ndef replace():\n    global floor\n    floor = None",
        "device/second.py": "from math import floor\ndef show(): print(floor(1.5))",
        "device/main.py": "from device.first import replace\nfrom device.second import show\n"
        "def run():\n    replace()\n    show()",
    }
    assert printed(tmp_path, linked(program).sources) == "1\n"


@pytest.mark.parametrize(
    "definition",
    [
        "def tool(): return __name__",
        "def tool(seen=[]): return seen.append(1) or len(seen)",
        "class tool:\n    seen = []\n    def __repr__(self): return str(self.seen.append(1) or self.seen)",
    ],
    ids=["its module's name", "a default", "a class's value"],
)
def test_what_a_move_would_change_stays_at_home(tmp_path, definition):
    run = """
        import sys
        def run():
            for _ in range(2):
                from device.rare import shown
                del sys.modules["device.rare"]
                print(shown)
    """
    program = {
        "device/__init__.py": "",
        "device/main.py": dedent(run) + definition,
        "device/rare.py": "from device.main import tool\nshown = tool()",
    }
    sources = linked(program, HOSTS | {"device.rare": Host("device.rare")}).sources
    assert printed(tmp_path / "after", sources) == printed(tmp_path / "before", program)


def test_a_function_moves_to_the_one_file_that_uses_it(tmp_path):
    program = {
        "device/__init__.py": "",
        "device/tools.py": "import math\ndef often(): return 1\ndef seldom(): return 'moved', math.pi\n"
        "def lasting(): yield 'stayed'",
        "device/rare.py": "from device.tools import lasting, seldom\nshown = seldom(), list(lasting())",
        "device/main.py": "from device.tools import often\ndef run():\n"
        "    from device.rare import shown\n    print(often(), shown)",
    }
    sources = linked(program).sources
    assert [path for path in sources if "moved" in sources[path]] == ["device/rare.py"]
    assert [path for path in sources if "stayed" in sources[path]] == ["device/main.py"]
    assert printed(tmp_path / "after", sources) == printed(tmp_path / "before", program)


def test_a_traceback_has_the_calls_that_were_merged_and_the_name_that_this_class_gave(tmp_path):
    main = """
        class Other:
            def __init__(self):
                self._other = 1
                print(self._other)
        class Thing:
            def _inner(self):
                print(2)
                self._missing += 1
            def outer(self):
                print(1)
                self._inner()
        def run():
            Other()
            thing = Thing()
            thing.outer()
    """
    program = {"device/__init__.py": "", "device/main.py": main}
    sources, source_map = linked(program)
    assert sources["device/main.py"].count("def ") == 2
    *calls, message = printed(tmp_path / "after", sources).splitlines()
    rows = source_map.splitlines()
    expected = printed(tmp_path / "before", program).splitlines()
    assert [*real_calls(calls, rows), real_message(message, rows)] == expected
