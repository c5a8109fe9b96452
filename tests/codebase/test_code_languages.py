"""For each language, a small project and every edge that it should give. `?` marks a guess."""

import ast
from pathlib import Path
from textwrap import dedent

import click
import pytest


def index(cli, project):
    """A project is written as its files' texts, each under a line `== path`."""
    for part in dedent(project).split("== ")[1:]:
        name, _, text = part.partition("\n")
        Path("p", name).parent.mkdir(parents=True, exist_ok=True)
        Path("p", name).write_text(text)
    cli.ok("code", "index", "p")


def label(symbol):
    return f"{Path(symbol['path']).stem}:{symbol['qualified_name']}"


def edges(cli):
    """What each symbol calls. Asking each for its callers must give the same."""
    forwards, backwards = set(), set()
    for symbol in cli.data("code", "list", "p")["symbols"]:
        for other in cli.data("code", "callees", symbol["id"])["callees"]:
            forwards.add((label(symbol), label(other) + "?" * other["guess"]))
        for other in cli.data("code", "callers", symbol["id"])["callers"]:
            backwards.add((label(other), label(symbol) + "?" * other["guess"]))
    assert forwards == {edge for edge in backwards if not edge[0].endswith(":")}
    return backwards


PYTHON = (
    """
    == shop/__init__.py
    from .store import save as keep
    from .store import *
    == shop/types.py
    def new_class(): ...
    == shop/store.py
    def save(): ...
    def loads(): ...
    def open(): ...
    class Base:
        def __init__(self): ...
        def run(self): self.step()
        def step(self): ...
        def save(self): save()
    == shop/jobs.py
    import json, types, shop.store
    from . import store as s
    from shop import keep, Base
    class Job(Base):
        def step(self): super().step(); self.run()
        @classmethod
        def make(cls): return cls()
    class Left(Base[list[int]]): ...
    class Both(Left, Job):
        def go(self): self.step(); Left()
    def renamed(): keep()
    def dotted(): shop.store.save(); s.loads()
    def foreign(): json.loads(); types.new_class(); open()
    def shadowed(keep, s): keep(); s.run()
    def nested():
        def keep(): ...
        keep()
    @renamed
    def decorated(): [keep for keep in ()]; keep()
    """,
    """
    store:Base.run > store:Base.step jobs:Job.step?
    store:Base.save > store:save
    jobs:Job.step > store:Base.step store:Base.run
    jobs:Job.make > jobs:Job store:Base.__init__
    jobs:Both.go > jobs:Job.step jobs:Left store:Base.__init__
    jobs:renamed > store:save
    jobs:dotted > store:save store:loads
    jobs:shadowed > store:Base.run?
    jobs:nested > jobs:nested.keep
    jobs: > jobs:renamed
    jobs:decorated > store:save
    """,
)

JAVASCRIPT = (
    """
    == lib/index.js
    module.exports = require('./store')
    == lib/store.js
    function Store() { this.put() }
    Store.prototype.put = function () { this.flush() }
    Store.prototype.flush = function flush() {}
    Store.open = () => new Store()
    module.exports = Store
    == lib/util.js
    exports.parse = function () {}
    function inner() {}
    exports.outer = inner
    const tools = { trim() { this.pad() }, pad: () => pad() }
    function pad() { tools.trim() }
    == lib/one.js
    module.exports = function one() {}
    == app.jsx
    const Db = require('./lib'), first = require('./lib/one.js')
    const { parse, outer: other } = require('./lib/util')
    function main(db) { new Db(); Db.open(); parse(); other(); first(); db.put() }
    function given() { JSON.parse() }
    register({ first() { first() } })
    const View = () => <Row />
    function Row() { [].map(parse => parse()) }
    """,
    """
    store:Store > store:Store.put
    store:Store.put > store:Store.flush
    store:Store.open > store:Store
    util:tools.trim > util:tools.pad
    util:tools.pad > util:pad
    util:pad > util:tools.trim
    app:main > store:Store store:Store.open util:parse util:inner one:one store:Store.put?
    app:first > one:one
    app:View > app:Row
    """,
)

TYPESCRIPT = (
    """
    == src/base.ts
    export default abstract class Base<T> {
      constructor() {}
      abstract step(): void
      run = () => this.step()
    }
    export function help(a: string): void
    export function help(a: unknown) {}
    export namespace Text { export function trim() {} }
    == src/anonymous.ts
    export default function () {}
    == src/index.ts
    export * from './base.js'
    export { help as aid, default as Root } from './base'
    == src/job.tsx
    import { aid, Root, Text } from '.'
    import * as all from './index'
    import go from './anonymous'
    import { help as mapped } from '@/base'
    import { trim } from 'lodash'
    class Job extends Root<string> {
      constructor() { super() }
      step() { this.#own(); this.run() }
      #own() { aid('') }
    }
    function main() { all.help(''); Text.trim(); go(); return <Job /> }
    function other() { mapped(''); trim() }
    """,
    """
    base:Base.run > base:Base.step job:Job.step?
    job:Job.constructor > base:Base base:Base.constructor
    job:Job.step > job:Job.#own base:Base.run
    job:Job.#own > base:help
    job:main > base:help base:Text.trim anonymous:default job:Job job:Job.constructor
    job:other > base:help?
    """,
)

GO = (
    """
    == go.mod
    module example.com/shop/v2
    == errors/errors.go
    package errors
    func New() {}
    == store/store.go
    package store
    type Base struct{}
    func (b Base) Close() {}
    type Store[T any] struct{ Base }
    func Open() *Store[int] { helper[int](1); return nil }
    == store/more.go
    package store
    func helper[T any](T) { _ = Base{} }
    func (s *Store[T]) Put() { s.flush(); s.Close(); flush() }
    func (s *Store[T]) flush() {}
    func flush() {}
    == main.go
    package main
    import ("fmt"; db "example.com/shop/v2/store"; "example.com/shop/v2/errors")
    func main() { s := db.Open(); s.Put(); errors.New(); fmt.Close() }
    """,
    """
    store:Open > more:helper
    more:helper > store:Base
    more:Store.Put > more:Store.flush store:Base.Close more:flush
    main:main > store:Open errors:New more:Store.Put?
    """,
)

RUST = (
    """
    == shop/src/lib.rs
    mod store;
    pub use store::{disk::{self, write as put}, Store};
    pub fn top() { put(); disk::sync(); Vec::new(); }
    == shop/src/store/mod.rs
    pub mod disk;
    pub struct Store<T>(T);
    impl<T> Store<T> {
        pub fn new() -> Self { Self::check(); self::check(); todo!() }
        fn check() {}
        fn save(&self) { self.flush(); let check = check(); }
        fn flush(&self) {}
    }
    fn check() {}
    mod tests { use super::*; fn works() { assert_eq!(Store::new().save(), super::check()); } }
    == shop/src/store/disk.rs
    pub fn write() { super::check(); crate::top(); std::fs::sync(); }
    pub fn sync() { write!(out, ""); twice!(1); }
    macro_rules! twice { ($x:expr) => {} }
    == shop/tests/outside.rs
    use shop::Store;
    fn uses() { Store::<u8>::new().flush(); }
    """,
    """
    lib:top > disk:write disk:sync
    mod:Store.new > mod:Store.check mod:check
    mod:Store.save > mod:Store.flush mod:check
    mod:tests.works > mod:Store.new mod:Store.save? mod:check
    disk:sync > disk:twice
    disk:write > mod:check lib:top
    outside:uses > mod:Store.new mod:Store.flush?
    """,
)

JAVA = (
    """
    == a/Base.java
    package a;
    public class Base { Base(int n) {} void run() {} static void log() {} static void of() {} }
    == a/Job.java
    package a;
    class Job extends Base {
        Job() { super(1); }
        void run(int n) { run(); }
        void put(int n) {}
        void put(String s) {}
        void fill() { this.put(1); }
    }
    == b/Main.java
    package b;
    import a.*;
    import java.util.List;
    import static a.Base.log;
    class Main { void main(Job job) { new Job(); log(); List.of(); job.fill(); } }
    """,
    """
    Job:a.Job.Job > Base:a.Base Base:a.Base.Base
    Job:a.Job.run > Base:a.Base.run
    Job:a.Job.fill > Job:a.Job.put?
    Main:b.Main.main > Job:a.Job Job:a.Job.Job Base:a.Base.log Job:a.Job.fill?
    """,
)

C = (
    """
    == store.h
    #define TWICE(x) (2 * (x))
    typedef struct store { int n; } store;
    char **names(void);
    == store.c
    #include "store.h"
    static int helper(void) { return TWICE(1); }
    char **names(void) { helper(); return 0; }
    == far.c
    void far(void) {}
    == main.c
    #include <stdio.h>
    #include "store.h"
    static int helper(void) { return 0; }
    void each(void (*far)(void)) { far(); }
    int main(void) { names(); helper(); far(); puts(""); }
    """,
    """
    store:helper > store:TWICE
    store:names > store:helper
    main:main > store:names main:helper far:far?
    """,
)

CPP = (
    """
    == include/shop/store.h
    namespace shop {
    class Base { public: void log() {} virtual void step() = 0; };
    template <class T> class Store : public Base {
      public: Store(int n); int &get(); void step() {} bool operator==(Store o) { return get(); }
    };
    void help(int a);
    }
    == src/store.cpp
    #include "shop/store.h"
    namespace shop {
    template <class T> Store<T>::Store(int n) { this->step(); log(); }
    void help(int a) {}
    void move(int a) {}
    }
    template <class T> int &shop::Store<T>::get() { help(1); std::move(1); }
    == src/main.cpp
    #include <shop/store.h>
    using namespace shop;
    int main() { Store<int> s(1); s.get(); shop::help(2); }
    """,
    """
    store:shop.Store.operator== > store:shop.Store.get
    store:shop.Store.Store > store:shop.Store.step store:shop.Base.log
    store:shop.Store.get > store:shop.help
    main:main > store:shop.Store store:shop.Store.Store store:shop.Store.get? store:shop.help
    """,
)

CSHARP = (
    """
    == Base.cs
    namespace Shop.Core {
      public class Base { public Base(int n) {} public virtual void Run() {} }
      public static class Log { public static void Say<T>(T a, int b = 0) {} }
      public partial class Job { void Other() {} }
    }
    == Job.cs
    namespace Shop.Core;
    public partial class Job : Base {
      public Job() : base(1) {}
      public override void Run() { base.Run(); this.Other(); }
      int Size => Count();
      int Count() { int Inner() => 1; return Inner(); }
    }
    == App.cs
    using Shop.Core;
    using L = Shop.Core.Log;
    class App { void Main(Job job) { L.Say<int>(1); new Base(2); job?.Count(); } }
    """,
    """
    Job:Shop.Core.Job.Job > Base:Shop.Core.Base Base:Shop.Core.Base.Base
    Job:Shop.Core.Job.Run > Base:Shop.Core.Base.Run Base:Shop.Core.Job.Other
    Job:Shop.Core.Job.Size > Job:Shop.Core.Job.Count
    Job:Shop.Core.Job.Count > Job:Shop.Core.Job.Count.Inner
    App:App.Main > Base:Shop.Core.Log.Say Base:Shop.Core.Base Base:Shop.Core.Base.Base
    App:App.Main > Job:Shop.Core.Job.Count?
    """,
)

CIRCLES = (
    """
    == a.py
    from b import *
    from b import lost
    class A(B):
        def run(self): self.step(); lost(); in_b()
    def in_a(): ...
    == b.py
    from a import *
    from a import lost
    class B(A):
        def step(self): in_a()
    def in_b(): ...
    """,
    """
    a:A.run > b:B.step b:in_b
    b:B.step > a:in_a
    """,
)

PROJECTS = {name: value for name, value in globals().items() if name.isupper()}


@pytest.mark.parametrize("name", PROJECTS)
def test_calls_lead_to_their_definitions(home, cli, name):
    project, expected = PROJECTS[name]
    index(cli, project)
    rows = [line.split() for line in expected.strip().splitlines()]
    assert edges(cli) == {(row[0], callee) for row in rows for callee in row[2:]}


def test_python_definitions_are_those_that_ast_finds(home, cli):
    folder = Path(click.__file__).resolve().parent
    cli.ok("code", "index", folder)
    symbols = cli.data("code", "list", folder, "--limit", 9999)["symbols"]
    assert {(one["path"], one["name"], one["line"]) for one in symbols} == {
        (str(path), node.name, node.lineno)
        for path in folder.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    }
