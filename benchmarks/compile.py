"""What `compile` and `context` cost with a large vault, as a ratio to starting Python."""

from benchmarks.harness import Scratch, scratch

NODES = 10_000
RULES = 20
SKILLS = 20
RUNS = 15
TARGET = 20


def add_nodes(site: Scratch) -> None:
    for number in range(NODES):
        category = "invariants" if number < RULES else "facts"
        path = site.workspace / "memory" / "vault" / category / f"report-{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            f"---\nstatus: active\nimportance: {1 + number % 5}\ntags: [team{number % 50}]\n---\n"
            f"Report {number} for team{number % 50} is served from port {3000 + number}.\n"
        )


def connect(site: Scratch) -> None:
    for number in range(SKILLS):
        path = site.home / "skills" / f"team{number}" / "SKILL.md"
        path.parent.mkdir(parents=True)
        path.write_text(f"---\ndescription: Publish a report for team{number}\n---\nServe it.\n")
    with (site.workspace / "config" / "aie.yaml").open("a") as settings:
        settings.write("compile: {agents: [claude-code, codex], skill_folders: [~/skills]}\n")


def main() -> None:
    with scratch() as site:
        add_nodes(site)
        connect(site)
        first = site.run("compile")
        print(f"{NODES:,} nodes, {SKILLS} skills. {first.output.splitlines()[0]}")
        print(f"{'first compile':28}{first.seconds * 1000:6.0f} ms")
        (site.workspace / "memory" / "vault" / "invariants" / "tabs.md").write_text("Use tabs.\n")
        print(f"{'compile after one new rule':28}{site.run('compile').seconds * 1000:6.0f} ms")
        for label, command in (("compile, nothing changed", "compile"), ("context", "context")):
            seconds, ratio = site.against_bare_python([[command]] * RUNS)
            target = f" (target: {TARGET} or less)" if command == "compile" else ""
            print(f"{label:28}{seconds * 1000:6.0f} ms{ratio:6.1f} times{target}", flush=True)


if __name__ == "__main__":
    main()
