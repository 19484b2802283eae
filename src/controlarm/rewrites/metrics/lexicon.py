"""The English word lists behind the style features and the cues of negation and hedging."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATIONS = _words("no not never neither nor none nothing nobody nowhere cannot without hardly scarcely")
HEDGES = _words("""
    may might could perhaps possibly probably presumably potentially conceivably arguably apparently approximately
    roughly somewhat likely unlikely possible probable plausible suggest suggests suggested suggesting seem seems
    seemed seemingly appear appears tend tends tended relatively
""")
DISCOURSE_MARKERS = _words("""
    however moreover furthermore therefore thus hence consequently nevertheless nonetheless additionally accordingly
    notably importantly crucially specifically similarly conversely meanwhile indeed overall finally subsequently
    instead likewise ultimately interestingly
""")
FIRST_PERSON = _words("i me my mine myself we us our ours ourselves i'm i've i'd i'll we're we've we'd we'll")
SUBORDINATORS = _words("""
    although though because since unless whereas while whether if when whenever where wherever which who whom whose
    that until
""")
FORMS_OF_BE = _words("am is are was were be been being")
IRREGULAR_PARTICIPLES = _words("""
    known shown given taken seen done made found held built chosen drawn driven written grown kept led left lost met
    paid put read run sent set sold taught thought told understood won born broken brought cut hidden spent split
""")
NOMINALISATION = r"^(?:\w{2,}[ts]ions?|\w{3,}(?:ments?|ness(?:es)?|it(?:y|ies)|[ae]nces?|isms?))$"
