"""The demo's vocabulary. `plain:usual:rare` gives an author's wording and two that a rewrite may put in its place.

Several plain wordings share one replacement, so that a rewrite does not determine its original.
"""


def _entries(text: str) -> list[list[str]]:
    return [entry.strip().split(":") for entry in text.split(",")]


SUBJECTS = {
    "biology": _entries("cell, enzyme, tissue, larva, colony, protein, root, strain, gene, membrane, spore, host"),
    "chemistry": _entries("solvent, acid, polymer, salt, resin, vapour, crystal, oxide, bond, dye, gel, catalyst"),
    "economics": _entries("wage, tariff, credit, market, price, loan, export, budget, tax, rent, firm, labour"),
    "geology": _entries("basalt, fault, sediment, magma, clay, glacier, delta, quartz, ridge, crust, sand, ore"),
    "physics": _entries("beam, plasma, laser, photon, lattice, field, pulse, spin, magnet, wave, orbit, quark"),
    "psychology": _entries("memory, recall, mood, habit, cue, reward, stress, sleep, bias, task, gaze, speech"),
}
NOUNS = _entries("""
    size:magnitude:extent, rate:frequency:tempo, use:utilization:deployment, change:transformation:alteration,
    shift:transformation:transition, loss:depletion:attrition, growth:proliferation:expansion,
    shape:morphology:configuration, cost:expenditure:outlay, mix:composition:amalgam, spread:distribution:dispersal,
    start:initiation:inception, make-up:composition:constitution, speed:velocity:rapidity, strength:robustness:potency,
    gap:discrepancy:disparity, link:interplay:nexus, output:productivity:throughput, error:inaccuracy:deviation,
    age, mass, depth, density, noise, balance, response, signal, yield, flow, level
""")
ADJECTIVES = _entries("""
    large:substantial:considerable, big:substantial:sizeable, small:modest:marginal, main:pivotal:principal,
    key:pivotal:crucial, new:novel:innovative, old:longstanding:established, fast:accelerated:swift,
    slow:gradual:protracted, odd:anomalous:atypical, usual:conventional:customary, full:comprehensive:exhaustive,
    hard:challenging:demanding, complex:intricate:multifaceted, weak:attenuated:diminished, clear:discernible:evident,
    local, mean, early, late, total, final, daily, outer, upper, net
""")
VERBS = _entries("""
    raised:enhanced:elevated, improved:enhanced:bolstered, cut:mitigated:curtailed, lowered:diminished:suppressed,
    set:determined:dictated, showed:underscored:showcased, helped:facilitated:fostered, hid:obscured:concealed,
    drove:propelled:catalysed, held back:impeded:constrained, kept up:sustained:preserved, matched, followed, doubled
""")
LEADS = _entries("""
    we found that:the findings reveal that:it emerged that, we saw that:it is worth noting that:it is evident that,
    but:nevertheless:conversely, so:consequently:accordingly, also:furthermore:additionally,
    we think that:it is plausible that:it is conceivable that, then:subsequently:thereafter,
    in short:in summary:taken together
""")
HEDGES = _entries("perhaps:potentially:conceivably, probably:presumably:arguably, often:frequently:commonly, never")
PLACES = _entries("in:within:throughout, after:following:subsequent to, before:prior to:ahead of, for:across:among")
OCCASIONS = _entries("""
    tests:evaluations:assessments, runs:iterations:executions, trials:experiments:investigations, samples, surveys,
    checks:examinations:inspections, sites:locations:settings, weeks, batches, cases:instances:scenarios
""")
OPENERS = ["notably", "importantly", "crucially"]
RARE_OPENERS = ["remarkably", "strikingly", "intriguingly"]
ROLES = ["introduction", "methods", "results", "discussion"]
