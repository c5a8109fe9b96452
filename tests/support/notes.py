"""Writes observations.md as a user or the shell version would."""


def note(text, type="fact", importance=4, about="2031-04-07", **tags):
    more = "".join(f" dc:{key}={value}" for key, value in tags.items())
    comment = f"dc:type={type} dc:importance={importance} dc:date={about}{more}"
    return f"- 🟡 09:00 {text} <!-- {comment} -->"


def write_notes(home, *lines, day="2031-04-07"):
    body = "\n".join(lines)
    home.write("memory/observations.md", f"# Observations Log\n\n---\n\nDate: {day}\n{body}\n")


def bullets(text):
    return [line for line in text.splitlines() if line.lstrip().startswith("- ")]


def archived(home):
    return "".join(path.read_text() for path in sorted(home.memory.glob("archive/*/*.md")))
