"""The English word lists behind the style features and the cues of negation and hedging."""


def words_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATIONS = words_of("no not never neither nor none nothing nobody nowhere cannot without hardly scarcely")
HEDGES = words_of("""
    may might could perhaps possibly probably presumably potentially conceivably arguably apparently approximately
    roughly somewhat likely unlikely possible probable plausible suggest suggests suggested suggesting seem seems
    seemed seemingly appear appears tend tends tended relatively
""")
DISCOURSE_MARKERS = words_of("""
    however moreover furthermore therefore thus hence consequently nevertheless nonetheless additionally accordingly
    notably importantly crucially specifically similarly conversely meanwhile indeed overall finally subsequently
    instead likewise ultimately interestingly
""")
FIRST_PERSON = words_of("i me my mine myself we us our ours ourselves i'm i've i'd i'll we're we've we'd we'll")
SUBORDINATORS = words_of("""
    although though because since unless whereas while whether if when whenever where wherever which who whom whose
    that until
""")
FORMS_OF_BE = words_of("am is are was were be been being")
IRREGULAR_PARTICIPLES = words_of("""
    known shown given taken seen done made found held built chosen drawn driven written grown kept led left lost met
    paid put read run sent set sold taught thought told understood won born broken brought cut hidden spent split
""")
NOMINALISATION = r"^(?:\w{2,}[ts]ions?|\w{3,}(?:ments?|ness(?:es)?|it(?:y|ies)|[ae]nces?|isms?))$"
FUNCTION_WORDS = (
    NEGATIONS
    | FIRST_PERSON
    | SUBORDINATORS
    | FORMS_OF_BE
    | words_of("""
    a an the this these those some any each every all such its it they them their he him his she her you your there here
    of in on at by for with from to into onto as than about between among through during per via upon across against
    and or but so yet also then very too do does did has have had having will would shall should can could may might
    must what how why
""")
)
