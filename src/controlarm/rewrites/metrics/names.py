"""The metrics of one item, as the report names them, and the features of style."""

VERBATIM = {
    "chrf": "chrF++",
    "edit_similarity": "Edit similarity",
    "exact_match": "Exact match",
    "bleu": "BLEU",
    "rouge_l": "ROUGE-L",
    "length_ratio": "Length ratio",
}
MEANING = {
    "embedding_similarity": "Embedding similarity",
    "bertscore": "BERTScore",
    "entailed_by_original": "Entailed by the original",
    "entails_original": "Entails the original",
    "weakest_entailment": "Weakest entailment",
}
FACTUAL = {
    "facts_changed": "Facts changed",
    "stated_number_recall": "Number recall, on passages with numbers",
    "number_recall": "Number recall",
    "number_precision": "Number precision",
    "placeholder_exact": "Placeholders exact",
    "placeholder_recall": "Placeholder recall",
    "negations_difference": "Negations, less the original's",
    "hedges_difference": "Hedges, less the original's",
    "sentences_difference": "Sentences, less the original's",
}
METRICS = VERBATIM | MEANING | FACTUAL
FEATURES = (
    "sentence_length_mean",
    "sentence_length_sd",
    "type_token_ratio",
    "mtld",
    "word_length",
    "long_word_rate",
    "comma_rate",
    "semicolon_rate",
    "parenthesis_rate",
    "discourse_marker_rate",
    "passive_rate",
    "nominalisation_rate",
    "first_person_rate",
    "subordination_rate",
    "hedge_rate",
    "negation_rate",
    "digit_rate",
    "flesch_reading_ease",
)
# These rest on English word lists, or on English syllables.
ENGLISH_FEATURES = (
    "discourse_marker_rate",
    "passive_rate",
    "nominalisation_rate",
    "first_person_rate",
    "subordination_rate",
    "hedge_rate",
    "negation_rate",
    "flesch_reading_ease",
)
