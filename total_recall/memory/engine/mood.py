"""Tell statements from questions and commands."""

import re

from total_recall.core.text.words import STOPWORDS, word_set
from total_recall.memory.engine.reading import Reading

_QUESTION_END = re.compile(r"""[?？؟][!"'”)*\s]{0,4}$|(?:[吗呢]|[すんの]か)。?$""")
# People often leave the question mark out.
_QUESTION_START = re.compile(
    r"""¿|(?:
        (?:can|could|would|should|shall|will|does|did|is|are|was|do(?!\ (?:it|this|that|the)))
        \ (?:you|we|i|it|this|that|there|the|they|my)
      | (?:what|when|where|who|which)\ (?:is|are|was|were|do|does|did|should|can|would|about|if)
      | what\ happened | what's | where's | how(?!\ (?:to|we|i)\b) | why(?!\ (?:we|i)\b)
      | any\ (?:ideas?|thoughts|tips)
      | warum | wieso | kannst\ du | wie\ (?:geht|kann) | was\ ist | pourquoi | peux-tu | est-ce
      | cómo | qué | puedes | почему | зачем | можешь
    )\b|为什么|怎么""",
    re.IGNORECASE | re.VERBOSE,
)
# "Can you remember that ...?" and "Could you always ...?" tell rather than ask.
_TELLS_POLITELY = re.compile(
    r"""(?:can|could|will|would(?=\ you\ (?:please|stop)))\ you\ (?:please\ )?
        (?:(?:remember|note)\ that|always|never|stop\ \w+ing|from\ now\ on)\b
      | (?:kannst\ du|peux-tu|¿?puedes|можешь)\ (?:\w+\ )?(?:immer|toujours|siempre|всегда)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_WOULD_YOU = word_set("can could will would")
_LEAD_INS = word_set("""
    please pls now then first next also and just so ok okay finally again kindly let's lets always
    never only bitte jetzt ahora maintenant теперь сейчас пожалуйста
    immer nie niemals por favor siempre nunca toujours всегда никогда
""")
_VERBS = word_set("""
    add analyse analyze answer apply ask avoid build bump call cd change check clean commit compare
    continue convert copy create debug delete deploy describe do don't dont draft edit ensure
    execute explain explore find finish fix format generate get give go grep help implement include
    indent inspect install investigate keep let lint list look ls make merge move open prefer print
    proceed pull push put read rebase refactor remove rename replace reply rerun respond restart
    retry return revert review rewrite run save say search see send set show skip start stop store
    summarise summarize switch take tell test translate try undo update upgrade use verify wait
    write
    antworte ändere aktualisiere behebe benutze erkläre erstelle führ führe füge lies liste lösche
    mach mache nimm nutze öffne prüfe repariere schau schreib schreibe starte teste verwende
    zeig zeige
    abre actualiza agrega añade arregla borra busca corre corrige crea despliega ejecuta elimina
    escribe explica haz lista muestra muéstrame responde revisa usa utiliza
    affiche ajoute cherche crée déploie écris exécute explique fais lance lis montre ouvre relance
    réponds supprime utilise utilisez vérifie
    добавь запусти исправь используй найди напиши обнови объясни открой покажи посмотри почини
    проверь сделай создай удали пиши отвечай запускай делай проверяй
""")
_OBJECT_STARTS = word_set("the this these those a an my our your all every me it them")
_FINITE_VERBS = word_set("""
    is are was were has takes runs lives needs fails failed goes go uses must should stays follow
    follows expires happens starts opens requires
""")
_CLAUSE_STARTS = word_set("what which that if whether why how where who it there this sure")
_NOT_VERBS = word_set("""
    today tomorrow yesterday tonight maybe sometimes overall plus like love got took made went saw
    met won lost found gave ran wrote built sent left broke bought chose spent note remember
""")
_RUSSIAN_ORDER = re.compile(r"(?:[аяу]й|[ияа]ть|[^л]и|[ийь]те)$")
_UNSPACED_COMMAND = re.compile(
    r"^(?:请|帮我|把|运行|执行|修复|列出|打开|删除|检查|添加|创建|不要|别)|[てでろ](?:ください)?[。！]?$"
)


def is_question(text: str) -> bool:
    if _QUESTION_END.search(text, len(text) - 6) or _QUESTION_START.match(text):
        return not _TELLS_POLITELY.match(text)
    return False


def command_verb(reading: Reading) -> str:
    """The verb of a sentence that tells someone to do something, else ""."""
    tokens = reading.tokens
    start = 2 if tokens[1:2] == ["you"] and tokens[0] in _WOULD_YOU else 0
    while start < len(tokens) - 1 and tokens[start] in _LEAD_INS:
        start += 1
    verb, *rest = tokens[start : start + 4] or [""]
    if verb == "do" and rest[:1] == ["not"]:
        return "don't"
    if verb in _VERBS:
        return "" if start == 0 and _opens_with_noun(verb, rest, reading.text) else verb
    if verb == "не" and rest and _RUSSIAN_ORDER.search(rest[0]):
        return "don't"
    if rest and rest[0] in _OBJECT_STARTS and _could_be_verb(verb, reading.text):
        return verb
    if not reading.text.isascii() and (unspaced := _UNSPACED_COMMAND.search(reading.text)):
        return unspaced[0]
    return ""


def _opens_with_noun(word: str, rest: list[str], text: str) -> bool:
    """Many verbs are nouns too: "Build times are slow", "Update: we moved", "Check-in is at 3"."""
    if text[len(word) : len(word) + 1] in (":", "-"):
        return True
    if not rest or rest[0] in _OBJECT_STARTS or not _CLAUSE_STARTS.isdisjoint(rest):
        return False
    return not _FINITE_VERBS.isdisjoint(rest)


def _could_be_verb(word: str, text: str) -> bool:
    return not (
        word in STOPWORDS
        or word in _NOT_VERBS
        or word.endswith(("ed", "ing", "ly", "s"))
        or not (word.isalpha() and word.isascii())
        or f"{word} " not in text[:60].lower()
    )
