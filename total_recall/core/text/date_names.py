"""What months, weekdays and spans of time are called.

English, German, Spanish, French and Russian; Chinese and Japanese where a word is fixed.
"""


def _numbered(rows: str, first: int) -> dict[str, int]:
    """Give all the names of a row its number. Rows end at a semicolon."""
    return {name: n for n, row in enumerate(rows.split(";"), first) for name in row.split()}


def _valued(phrases: dict[int, str]) -> dict[str, int]:
    return {name.strip(): value for value, row in phrases.items() for name in row.split(",")}


MONTHS = _numbered(
    """
    january jan januar enero janvier январь января январе;
    february feb februar febrero février февраль февраля феврале;
    march mar märz marzo mars март марта марте;
    april apr abril avril апрель апреля апреле;
    may mai mayo май мая мае;
    june jun juni junio juin июнь июня июне;
    july jul juli julio juillet июль июля июле;
    august aug agosto août август августа августе;
    september sep sept septiembre septembre сентябрь сентября сентябре;
    october oct oktober octubre octobre октябрь октября октябре;
    november nov noviembre novembre ноябрь ноября ноябре;
    december dec dezember diciembre décembre декабрь декабря декабре
    """,
    first=1,
)
WEEKDAYS = _numbered(
    """
    monday montag lunes lundi понедельник понедельника;
    tuesday dienstag martes mardi вторник вторника;
    wednesday mittwoch miércoles mercredi среду среды;
    thursday donnerstag jueves jeudi четверг четверга;
    friday freitag viernes vendredi пятницу пятницы пятница;
    saturday samstag sábado samedi субботу субботы суббота;
    sunday sonntag domingo dimanche воскресенье воскресенья
    """,
    first=0,
)
DAY, WEEK, WEEKEND, MONTH, YEAR = range(5)
UNITS = _numbered(
    """
    day days tag tagen día días jour jours день дня дней;
    week weeks woche wochen semana semanas semaine semaines неделю неделе недели недель;
    weekend weekends wochenende;
    month months monat monaten mes meses mois месяц месяце месяца месяцев;
    year years jahr jahren año años an ans année год году года лет
    """,
    first=DAY,
)
COUNTS = _numbered(
    """
    a an one einem einer un una une; two zwei dos deux два две; three drei tres trois три;
    four vier cuatro quatre четыре; five fünf cinco cinq пять; six; seven; eight; nine; ten;
    eleven; twelve
    """,
    first=1,
)
DAYS_FROM_TODAY = _valued(
    {
        -2: "day before yesterday, vorgestern, anteayer, avant-hier, позавчера",
        # A bare "hier" is "yesterday" in French but "here" in German.
        -1: "yesterday, last night, gestern, ayer, anoche, hier soir, hier matin, вчера",
        0: "today, tonight, this morning, this afternoon, this evening, heute, heute morgen, hoy,"
        "esta mañana, aujourd'hui, сегодня",
        1: "tomorrow, morgen, mañana, demain, завтра",
        2: "day after tomorrow, übermorgen, pasado mañana, après-demain, послезавтра",
    }
)
STEPS = _valued(
    {
        -1: "last, this past, previous, letzte, letzten, letztes, pasado, pasada, dernier,"
        "dernière, прошлый, прошлой, прошлом, прошлую, прошлое",
        0: "this, diese, diesen, dieses, este, esta, ce, cette, этот, этой, этом, эту",
        1: "next, coming, nächste, nächsten, nächstes, próximo, próxima, que viene, prochain,"
        "prochaine, следующий, следующей, следующем, следующую, следующее",
    }
)
# Each stands for a unit and a number of steps from today.
UNSPACED_NAMES = {
    name: (unit, step)
    for unit, rows in {
        DAY: "昨天 昨日; 今天 今日; 明天 明日",
        WEEK: "上周 先週; 本周 这周 今週; 下周 来週",
        MONTH: "上个月 先月; 这个月 今月; 下个月 来月",
        YEAR: "去年 昨年; 今年; 明年 来年",
    }.items()
    for name, step in _numbered(rows, first=-1).items()
}
