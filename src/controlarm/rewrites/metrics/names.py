"""The metrics of one item, as the report names them."""

VERBATIM = {
    "chrf": "chrF++",
    "edit_similarity": "Edit similarity",
    "exact_match": "Exact match",
    "bleu": "BLEU",
    "rouge_l": "ROUGE-L",
    "length_ratio": "Length ratio",
    "embedding_similarity": "Embedding similarity",
}
FACTUAL = {
    "number_recall": "Number recall",
    "number_precision": "Number precision",
    "placeholder_exact": "Placeholders exact",
    "placeholder_recall": "Placeholder recall",
    "negations_difference": "Negations, less the original's",
    "hedges_difference": "Hedges, less the original's",
    "sentences_difference": "Sentences, less the original's",
}
METRICS = VERBATIM | FACTUAL
