"""A source's cache for one role, computed by an encoder."""

import numpy as np

from controlarm.embeddings.chunks import site_store
from controlarm.embeddings.embed import Embedded, embed_images, embed_texts
from controlarm.embeddings.encoders import Encoder
from controlarm.jobs.execution import Execution
from controlarm.sources.raw import raw_images, raw_texts, refuse_same_texts
from controlarm.sources.roles import Role
from controlarm.sources.settings import Source


def encode_role(source: Source, role: Role, encoder: Encoder) -> Embedded:
    """Images as [rows, width]; texts as [rows, slots, width], with unused slots all NaN."""
    store, device = site_store(), Execution.from_environment().device
    if encoder.image:
        return embed_images(encoder, raw_images(source, role), store, device, as_stored=source.layout == "coco")
    texts = raw_texts(source, role)
    if role == "validation_x" and "validation_y" not in source.images:
        refuse_same_texts(texts, raw_texts(source, "validation_y"))
    embedded = embed_texts(encoder, [text for row in texts for text in row], store, device)
    counts = np.array([len(row) for row in texts])
    cache = np.full((len(texts), counts.max(), embedded.rows.shape[1]), np.nan, np.float32)
    cache[np.arange(counts.max()) < counts[:, None]] = embedded.rows
    return Embedded(cache, embedded.record)
