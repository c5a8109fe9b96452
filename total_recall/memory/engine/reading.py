"""Takes a message apart into sentences, and finds the cues and the mood of each."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from total_recall.core import limits
from total_recall.core.text.keywords import (
    EVERYDAY,
    PLEASANTRIES,
    UNSPACED_GRAMMAR,
    UNSPACED_PLEASANTRIES,
)
from total_recall.core.text.sentences import join_wrapped, split_block, unfenced_lines
from total_recall.core.text.words import NEGATIONS, STOPWORDS, UNSPACED, stem, word_set, words

_PHRASES = {
    "self": """i, i'm, i've, i'd, i'll, my, me, mine, myself, ich, mein, meine, meinen, meiner,
        yo, mi, mis, soy, estoy, tengo, vivo, je, j'ai, j'habite, mon, ma, mes, io, eu, meu, ik,
        я, меня, мой, моя, мои, мне, 我, 私, 僕""",
    "group": """we, we're, we've, we'll, our, us, wir, unser, unsere, nosotros, nuestro, nuestra,
        nous, notre, мы, наш, наша, нас, 我们, 私たち""",
    "listener": """you, your, you're, you've, you'll, you'd, yours, yourself, ya, dein, deine,
        dich, dir, tú, usted, vous, votre, toi, ты, тебе, тебя, вы, 你, 您, あなた""",
    "negation": ", ".join(sorted(NEGATIONS)) + ", 不, 没, ない, ません",
    "condition": """if, unless, when, whenever, until, except, provided, as long as, only, but,
        although, though, wenn, falls, aber, si, pero, salvo, mais, sauf, если, но, 如果, 但""",
    "hedge": """maybe, perhaps, might, probably, i guess, i wonder, wondering, not sure, suppose,
        what if, must be a, must be some, could be a, could be the, i suspect, idk, no idea,
        wahrscheinlich, vermutlich, a lo mejor, наверное, 可能是, たぶん,
        vielleicht, quizás, tal vez, peut être, возможно, может быть, 也许, かも""",
    "correction": """actually, correction, instead, no longer, anymore, i meant, scratch that,
        rather than, turns out, stattdessen, nicht mehr, korrektur, en vez de, ya no, au lieu de,
        en fait, вместо, больше не, на самом деле, 其实, 改为, 改成, ではなく, 訂正""",
    "remember": """remember that, remember this, keep in mind, note that, fyi, for the record,
        remind me to, remember to, don't forget that,
        merk dir, recuerda que, retiens, запомни, 记住, 覚えて""",
    "always": """always, never, immer, nie, niemals, stets, siempre, nunca, jamás, toujours,
        jamais, sempre, altijd, nooit, zawsze, nigdy, asla, her zaman, 항상, 절대,
        всегда, никогда, 总是, 永远, 始终, 一律, 绝不, 常に, 必ず,
        絶対""",
    "policy": """from now on, going forward, in future, under no circumstances, as a rule,
        whenever you change, whenever you add, whenever you edit, whenever you finish,
        i always want you, i never want you, want you to always, want you to never,
        our policy, our convention, the rule is, ab jetzt, ab sofort, a partir de ahora, désormais,
        dorénavant, отныне, впредь, 从现在起, 以后都, 今後は""",
    "obligation": """must, mustn't, is required, are required, not allowed, forbidden, muss, müssen,
        darf, dürfen, debe, deben, prohibido, doit, doivent, interdit, должен, должны, нельзя, 必须,
        禁止, なければ""",
    "forbidding": """bitte keine, bitte kein, nicht anfassen, nicht ändern, nicht verwenden,
        verwende keine, benutze keine, nutze keine, no toques, no uses, no hagas, no edites,
        no modifiques, no subas, no borres, no añadas, ne jamais, ne touche, n'utilise, ne modifie,
        ne pousse, ne supprime, ne fais, ne mets, n'ajoute, non fare, non usare, non toccare,
        non modificare, não use, não faça, não altere, ないでください""",
    "only": """only from, only on, only in, only with, only via, only after, only through,
        only when, only use, use only, only ever, only deploy, nur von, nur aus, nur mit, nur über,
        solo desde, sólo desde, solo con, uniquement, seulement depuis, только из, только с,
        только через, 只从, 只能, 只用, からのみ, からだけ""",
    "one_off": """for now, this time, right now, just, yet, today, tonight, for this, in this task,
        this one, that one, this file, that file, never mind, erstmal, por ahora, pour l'instant,
        immer noch, toujours pas, пока, 暂时, 今回""",
    "passing": """still fails, still failing, still broken, still not, still doesn't, didn't work,
        doesn't work, not working, same error, this error, that worked, it works, works now,
        tests pass, is broken, the same for,
        try again, one moment, one sec, hold on, be right back, immer noch, no funciona,
        marche pas, marche toujours pas, не работает, still getting, still seeing, same problem,
        same issue, no luck, sin funcionar, sigue fallando, non funziona, não funciona, 还是不,
        还是报错, 不行, 動きません, 動かない""",
    "complaint": """i never said, i never asked, i never told, i didn't ask, i didn't say,
        i didn't tell, not what i, you broke, you keep, you forgot, you missed, you ignored,
        you deleted, you didn't, you're not, you are not, you always forget, you always do,
        you always break, you never listen, you never read, frustrating, annoying, ridiculous,
        that's weird, wtf, nie gesagt, nunca dije, jamais dit, не просил, не просила""",
    "result": """worked, works, helped, happened, done, wrong, bad, worse, better, stopped, gone,
        i wish, i think, i thought, said, says, told, true, too much""",
    "saying": """give up, don't worry, don't hesitate, don't forget, take care, keep it up,
        keep up the, keep going, you never know, you got this, here for you, makes sense,
        do not forget, do not worry, don't know, don't see, don't think, don't understand""",
    "recurring": """daily, weekly, monthly, yearly, nightly, hourly, quarterly, annually, usually,
        every day, every week, every month, every year, every morning, every night, every time,
        every monday, every tuesday, every wednesday, every thursday, every friday, every saturday,
        every sunday, every weekend, every other, every release, every commit, each week,
        each month, each commit, once a, twice a, times a, mondays, tuesdays, wednesdays, thursdays,
        fridays, saturdays, sundays, weekends, weekdays, täglich, wöchentlich, monatlich, jeden,
        montags, dienstags, mittwochs, donnerstags, freitags, cada, los lunes, los martes,
        los viernes, mensualmente, chaque, tous les, каждый, каждую, ежедневно, ежемесячно,
        по понедельникам, по пятницам, 每天, 每周, 每月, 每个月, 每年, 毎日, 毎週, 毎月, 毎年""",
    "decision": """decided, chose, chosen, opted, settled on, agreed on, agreed to, switched to,
        switching to, migrated to, going with, go with, went with, we picked, we now, we use,
        we'll use, let's use, we will use, decision is, entschieden, gewählt, beschlossen,
        wir nutzen, wir verwenden, elegimos, elegido, decidimos, decidido, usamos, choisi, décidé,
        nous utilisons, выбрали, выбрал, решили, решил, перешли, используем, 决定, 选择了, 选了,
        采用, 改用, 決め, 選び, 選ん, 採用, にしました""",
    "preference": """prefer, prefers, favorite, favourite, favorites, fave, fav, i like, i love,
        i hate, i dislike, i enjoy, i really like, i don't like, can't stand, fan of, i'd rather,
        bevorzuge, lieber, ich mag, prefiero, me gusta, me gustan, préfère, j'aime, предпочитаю,
        люблю, нравится, 喜欢, 讨厌, 好き, 嫌い""",
    "goal": """my goal is, our goal is, my goal for, our goal for, my main goal, we aim to,
        long term goal, our target is, my dream is, mein ziel, unser ziel,
        mi objetivo, nuestro objetivo, mon objectif, notre objectif, моя цель, наша цель, 目标是,
        目標は""",
    "plan": "i plan to, we plan to, planning to, i intend to, i aim to, the goal is, the plan is",
    "news": """started, starting, joined, signed up, took up, trying out, learning, studying,
        bought, adopted, finished, quit, hired, moved, won, lost, just got, got a, a new,
        turns out""",
    "musing": """makes me, make me, made me feel, helps me, helped me, helps us, keeps me, keep me,
        reminds me, reminder, brings me, brings us, gives me, means a lot, means so, a difference,
        way to, so much, such a, it's important, can be, life is, life's, feel, feeling, feels""",
    "deadline": """deadline, is due, are due, due on, due by, frist, plazo, fecha límite,
        date limite, échéance, дедлайн, срок, 截止, 締め切り, 締切""",
    "in_progress": """i'm trying, i am trying, i'm working on, we're working on, i want to,
        i need to, we need to, i'd like to, i'm getting, i'm having, i'm currently""",
    "future": """will, i'll, we'll, going to, gonna, next, tomorrow, upcoming, planning, plan to,
        scheduled, postponed, planned, booked, due, until, deadline,
        wird, werde, bis, voy a, vamos a, vais, sera, будет""",
    "past": """was, were, had, did, went, got, took, made, came, saw, met, bought, won, lost, found,
        gave, began, ran, wrote, built, sent, left, broke, ago, yesterday, last, recently, wurde,
        hatte, gestern, fue, ayer, été, был, была, вчера""",
    "time": """yesterday, tomorrow, tonight, ago, week, weeks, weekend, month, months, year, years,
        recently, monday, tuesday, wednesday, thursday, friday, saturday, sunday, last night""",
    "quantity": """two, three, four, five, six, seven, eight, nine, ten, twelve, twenty, thirty,
        hundred, thousand, million, twice, dozen""",
    "naming": "called, named, name is, names are, known as, heißt, se llama, s'appelle, зовут",
    "vital": """allergic, allergy, diagnosed, diabetic, asthma, medication, surgery, pregnant,
        passed away, hospital, wife, husband, daughter, my son, my mother, my mom, my mum,
        my father, my dad, my sister, my brother, my partner, married, birthday, my salary,
        mortgage, allergisch, tochter, alérgico, alérgica, alergia, hija, esposa, allergique,
        ma fille, аллергия, дочь, жена, 过敏, 女儿, アレルギー""",
    "biography": """i live, i work at, i work as, i'm a, i am a, i'm from, my name, call me,
        i was born, years old, my timezone, i speak, ich wohne, ich heiße, vivo en, me llamo,
        j'habite, je m'appelle, я живу, меня зовут, 我住, 我叫, 住んで""",
    "trait": """my name is, my name's, call me, my pronouns, my birthday is, i was born, i live in,
        my timezone is, my native language, i work as, allergic, allergy, intolerant, diabetic,
        diabetes, asthma, coeliac, celiac, epilepsy, adhd, dyslexic, colour blind, color blind,
        colourblind, colorblind, i'm vegetarian, i'm vegan, i am vegetarian, i am vegan,
        ich heiße, nenn mich, ich wohne, allergisch, bin vegetarier, bin vegetarierin, me llamo,
        llámame, vivo en, alérgico, alérgica, alergia, soy vegetariano, soy vegetariana,
        je m'appelle, appelle moi, j'habite, allergique, suis végétarien, suis végétarienne,
        меня зовут, я живу, аллергия, 我叫, 我住, 过敏, アレルギー, と申します""",
    "work": """code, repo, branch, commit, test, tests, build, deploy, server, database, api, bug,
        error, function, file, files, script, config, app, project, endpoint, staging, production,
        library, module, schema, query, port, version, pr, ci, implement, implemented, feature""",
    "outcome": """deployed, released, published, merged, pushed, committed, migrated, upgraded,
        downgraded, reverted, rolled back, fixed, resolved, renamed, removed, deleted, installed,
        replaced, switched, bumped, created, added, implemented, updated, changed, moved, disabled,
        enabled, configured, rotated, restored, sent, booked, ordered, paid, cancelled, scheduled,
        refactored, wrote""",
    "finding": """root cause, came from, was caused by, were caused by, the cause was, the cause is,
        the problem was, the issue was, the bug was, the fix was, the culprit, turned out,
        failed because, crashed because, failing because, broke because, now pass, now passes,
        ursache, behoben, bereitgestellt, lag an, la causa, corregí, desplegué, desplegado,
        venait de, corrigé, déployé, причина, исправил, исправлена, развернул, 原因是, 已修复,
        已部署, 原因は, 修正しました, デプロイしました""",
    "advice": """should, can, could, may, would, consider, ensure, make sure, recommend, suggest,
        typically, often, for example, e g, let me, let's, i'll, i will, going to, here's, here is,
        here are, following, below, above""",
    "recommending": """i recommend, i'd recommend, i would recommend, my recommendation, i suggest,
        i'd suggest, i would suggest, i propose, i'd go with, i would go with, i'd use,
        also suggest, also recommend,
        we should use, we should switch, we should move, we should go with,
        the best option, the best approach, the best choice, ich empfehle, ich schlage vor,
        recomiendo, sugiero, je recommande, je propose, рекомендую, предлагаю, 建议, おすすめ""",
    "request": """please, pls, plz, can you, could you, would you, help me, i want you to,
        i need you to, i need a function, i need a script, i need help,
        let me know, kannst du, peux tu, puedes, можешь,
        bitte, por favor, per favore, merci de, lütfen, proszę, alsjeblieft, 주세요,
        s'il te, s'il vous, stp, пожалуйста, 请, 帮我,
        一下, ください, してくれ""",
}

_EVERYDAY_STEMS = frozenset(map(stem, EVERYDAY))
# A capital inside a sentence, unless it is someone being addressed: "Nice one, Ana!"
_NAME = re.compile(r""" (?<=[^,] )["“]?[A-ZÀ-ÞА-Я][^\W\d]|, [A-ZÀ-ÞА-Я]\w++(?![.!?,]|$)""")
_EXACT = re.compile(r"[\d`]|[./_](?<=\w.)\w\w")
_UNSPACED_PLEASANTRY = re.compile("|".join(sorted(UNSPACED_PLEASANTRIES, key=len, reverse=True)))

_STOPS = (". ", "\n", "。")

_MACHINE_LINE = re.compile(
    r"""
    \s*+(?:
        [>|\#{}<] | \$\s | @\S++(?:$|\ @) | @@
      | // | /\* | --\s | \+\+\+
      | [-=_*]{3,}\s*$ | \d+[:→|]
      | \[?\d{4}[-/]\d\d[-/]\d\d[T\ ]\d\d:\d\d | \[?\d\d:\d\d:\d\d | \w{3}\ +\d+\ \d\d:\d\d:\d\d
      | \[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|FAILED|FAIL|PASSED|PASS)\b
      | Traceback\ \( | File\ " | at\ \S+(?:\ \(|\(|:\d) | Caused\ by: | npm\ (?:ERR|WARN|error)
      | E\ {2} | [\w.]*(?:Error|Exception|Warning)(?::|$) | (?:error|warning|fatal|panic)[:\[]
      | [\w./-]++:\d+[:\s] | (?:bash|sh|zsh): | "[^"]{1,60}": | diff\ --git
      | (?:def|class|function|func|fn)\ \w+\s?[(:{] | (?:const|let|var)\ \w+\s?[=:]
      | import\ [\w.]+(?:\ as\ \w+)?$ | import\ .{1,200}\ from\ ['"] | from\ [\w.]+\ import
      | (?:SELECT|INSERT|UPDATE|DELETE|CREATE|ALTER|FROM|WHERE)[ ]
      | [\w.\[\]]++(?:\ [-+:]?=\ |=\S++$)
      | (?:git|npm|pnpm|yarn|pip|docker|kubectl|cargo|uv)\ (?:[\w./=-]++\ ?){1,2}$
      | [\w.]++\([^\s)]*+(?:\)$|[,\ ]) | (?:return|raise|await)\ \S+$
    )
    """,
    re.VERBOSE,
)
# Most messages are like this, and need none of the work below.
_ONE_PLAIN_LINE = re.compile(r"(?=[A-Za-z])(?:[\w,.!?'’:/()%$&-]{1,40}+ ?){1,28}+")
_INDENTED_CODE = re.compile(r"(?: {4}|\t)\s*+(?![-*+•] |\d+[.)] )")
_INLINE_CODE = re.compile(r"`[^`]{1,300}`")
_BLOB = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200}")
_SYMBOL = re.compile(r"[{}\[\]=<>|\\;_]")
# Hosts describe attachments in brackets, after the words that go with them.
_ATTACHMENT = re.compile(r"(?<=\s)(\[(?!redacted)[^\[\]]{1,300}\])$")
_TURN = re.compile(
    r"^\**(?:(?P<person>User|Human|Me|You)|Assistant|Agent|AI|Bot|Claude|ChatGPT)\**:",
    re.MULTILINE | re.IGNORECASE,
)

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


def _is_unspaced(phrase: str) -> bool:
    return "\u3000" <= phrase[0] < "\uac00"  # Korean, which follows, has spaces


def _entries() -> list[tuple[str, str]]:
    return [(phrase.strip(), cue) for cue, row in _PHRASES.items() for phrase in row.split(",")]


@cache
def _spaced_index() -> dict[str, list[tuple[str, str]]]:
    """Phrases under their longest word, so that a sentence is tried against very few."""
    index: dict[str, list[tuple[str, str]]] = {}
    for phrase, cue in _entries():
        if not _is_unspaced(phrase):
            parts = words(phrase)
            padded = f" {' '.join(parts)} " if len(parts) > 1 else ""
            index.setdefault(max(parts, key=len), []).append((padded, cue))
    return index


@cache
def _unspaced_entries() -> list[tuple[str, str]]:
    return [entry for entry in _entries() if _is_unspaced(entry[0])]


HAS_UNSPACED = re.compile(f"[{UNSPACED}]")


def find_cues(text: str, tokens: list[str]) -> set[str]:
    """The names of the cues in a text whose words are `tokens`."""
    index, joined = _spaced_index(), f" {' '.join(tokens)} "
    known = index.keys() & tokens
    found = {cue for word in known for phrase, cue in index[word] if phrase in joined}
    if not text.isascii() and HAS_UNSPACED.search(text):
        # "We" begins with "I" in both languages.
        singular = text.replace("我们", "").replace("私たち", "")
        for phrase, cue in _unspaced_entries():
            if phrase in (singular if cue == "self" else text):
                found.add(cue)
    return found


@dataclass(slots=True)
class Reading:
    text: str
    tokens: list[str]
    length: int
    specifics: set[str]
    pleasantries: int
    names: int
    # Holds a number, a path or code.
    exact: bool
    cues: set[str]

    @property
    def opens_in_the_past(self) -> bool:
        opening = " ".join(self.tokens[:5]) + " "
        return "ed " in opening.replace("eed ", "")


def read(text: str) -> Reading:
    tokens = counted = words(text)
    length, pleasantries = len(tokens), 0
    if not text.isascii() and HAS_UNSPACED.search(text):
        rest, pleasantries = _UNSPACED_PLEASANTRY.subn(" ", text)
        counted = words(UNSPACED_GRAMMAR.sub(" ", rest))
        # Bigrams overlap, so there are about two to a word.
        length = (length + 1) // 2
    specifics = set(map(_specific_stem, counted))
    specifics.discard("")
    pleasantries += len(PLEASANTRIES.intersection(counted))
    names, exact = len(_NAME.findall(text)), bool(_EXACT.search(text))
    cues = find_cues(text, tokens)
    return Reading(text, tokens, length, specifics, pleasantries, names, exact, cues)


def is_plainly_specific(text: str) -> bool:
    """Whether `read` would find several specifics. This is much quicker, but may miss them."""
    return text.isascii() and len(set(filter(None, map(_specific_stem, words(text))))) > 1


@lru_cache(maxsize=65536)
def _specific_stem(word: str) -> str:
    root = stem(word)
    if word in STOPWORDS or word in PLEASANTRIES or root in STOPWORDS or root in _EVERYDAY_STEMS:
        return ""
    return root


def prose_sentences(text: str) -> list[str]:
    """The sentences of a message that are its author's own prose."""
    if _ONE_PLAIN_LINE.fullmatch(text):
        return [] if _is_machine_line(text) else split_block(text)
    lines = list(unfenced_lines(text))
    if len(lines) > 1 or len(text) > 2 * limits.MESSAGE_EDGE_CHARACTERS:
        lines = _edges(_without_transcript("\n".join(lines))).splitlines()
    found = []
    for block in join_wrapped("" if _is_machine_line(line) else line for line in lines):
        for part in _ATTACHMENT.split(block) if block.endswith("]") else [block]:
            found.extend(split_block(" ".join(part.replace("**", "").split())))
    return [_shortened(sentence) for sentence in found if not _is_symbol_heavy(sentence)]


def _without_transcript(text: str) -> str:
    """Whoever speaks in a pasted conversation, it is not the author speaking now."""
    turns = list(_TURN.finditer(text))
    if len({bool(turn["person"]) for turn in turns}) < 2:
        return text
    start, last = turns[0].start(), turns[-1].start()
    # Where turns have paragraphs of their own, nothing shows where the last one ends.
    after = "" if "\n\n" in text[start:last] else text[last:].partition("\n\n")[2]
    return f"{text[:start]}\n{after}"


def _edges(text: str) -> str:
    if len(text) <= 2 * limits.MESSAGE_EDGE_CHARACTERS:
        return text
    head, tail = text[: limits.MESSAGE_EDGE_CHARACTERS], text[-limits.MESSAGE_EDGE_CHARACTERS :]
    # Half a sentence could have lost its "not", so cut at a stop where there is one.
    end = max(map(head.rfind, _STOPS)) + 1
    start = min((tail.find(stop) + 1 for stop in _STOPS if stop in tail[:-1]), default=0)
    return f"{head[:end]}\n\n{tail[start:] if start else '… ' + tail}"


def _is_machine_line(line: str) -> bool:
    return bool(
        _MACHINE_LINE.match(line)
        or _INDENTED_CODE.match(line)
        or line.rstrip().endswith(("{", "}", ");", "):", "(", "],"))
    )


def _is_symbol_heavy(sentence: str) -> bool:
    if len(sentence) > 200 and _BLOB.search(sentence):
        return True
    if not _SYMBOL.search(sentence):
        return False
    outside_code = _INLINE_CODE.sub("", sentence).replace("_", "")
    return len(_SYMBOL.findall(outside_code)) > 2 + len(outside_code) / 40


def _shortened(sentence: str) -> str:
    """Cut from the middle, since a correction comes at the end."""
    if len(sentence) <= limits.SENTENCE_CHARACTERS:
        return sentence
    half = limits.SENTENCE_CHARACTERS // 2
    head, tail = sentence[:half], sentence[-half:]
    return f"{head.rpartition(' ')[0] or head} … {tail.partition(' ')[2] or tail}"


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
