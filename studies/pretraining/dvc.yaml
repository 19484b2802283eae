# The pretraining study. params.yaml chooses the source, the corpus and the profile.
# `push: false` keeps an output at this site.
vars:
  - conf/attempt.yaml

stages:
  code:
    desc: Check the settings and the pinned files, and list the code that each stage imports.
    cmd: python ../../stages code studies.pretraining.stages
    always_changed: true
    outs: [data/code]

  clean:
    desc: Remove the training texts with known overlap, cap the rows and draw the queries.
    cmd: python ../../stages pretraining.clean "${source}" "${profile}"
    deps: [data/code/clean.json, "../../conf/source/${source}.yaml"]
    params:
      - conf/profile/${profile}.yaml: [purpose, caps]
    outs:
      - data/raw:
          push: false
      - data/identity.parquet:
          push: false
      - data/selection

  reference:
    desc: Check and reduce the reference encoder's embeddings.
    cmd: python ../../stages pretraining.reference "${source}"
    deps: [data/code/reference.json, data/identity.parquet, "../../conf/source/${source}.yaml", ../../conf/encoders.yaml]
    outs:
      - data/reference:
          push: false

  corpora:
    desc: Draw two corpora of equal size from the texts that share no source with the alignment.
    cmd: python ../../stages pretraining.corpora "${source}" "${corpus}" "${profile}"
    deps:
      - data/code/corpora.json
      - data/identity.parquet
      - ../../conf/source/${source}.yaml
      - conf/corpus/${corpus}.yaml
    params:
      - conf/profile/${profile}.yaml: [split]
    outs:
      - data/corpora:
          push: false

  audit:
    desc: Stop unless the corpora are disjoint from each other, the gallery and the alignment's training rows.
    cmd: python ../../stages pretraining.audit "${source}"
    deps: [data/code/audit.json, data/corpora, data/identity.parquet, "../../conf/source/${source}.yaml"]
    outs: [data/audit.json]

  tokenise:
    desc: Fit a tokeniser on each corpus, and apply it to every text that the corpus's encoders read.
    cmd: python ../../stages pretraining.tokenise "${source}" "${profile}"
    deps: [data/code/tokenise.json, data/audit.json, data/corpora, data/identity.parquet, "../../conf/source/${source}.yaml"]
    params:
      - conf/profile/${profile}.yaml: [tokens, pretraining_seeds]
    outs:
      - data/tokens:
          push: false

  plan:
    desc: Hold the run against its registration, and label its evidence.
    cmd: python ../../stages pretraining.plan "${source}" "${corpus}" "${profile}"
    deps:
      - data/code
      - data/code/plan.json
      - data/code/caveats.txt
      - data/selection
      - data/reference
      - data/corpora
      - data/tokens
      - registration
      - conf/profile/${profile}.yaml
    outs: [data/plan.json]

  train:
    desc: Pass the overfit gate, then train every encoder. Finished ones are reused, and interrupted ones go on.
    cmd: python ../../stages pretraining.train "${profile}"
    deps: [data/code/train.json, data/plan.json, data/tokens]
    outs:
      - data/encoders:
          push: false
      - data/manifests

  embed:
    desc: Embed the source's texts with every encoder, and test its competence.
    cmd: python ../../stages pretraining.embed "${profile}"
    deps: [data/code/embed.json, data/encoders, data/tokens]
    outs:
      - data/texts:
          push: false

  fit:
    desc: Align every encoder to the reference, once for each fit seed. Finished fits are reused.
    cmd: python ../../stages pretraining.fit "${source}" "${corpus}" "${profile}" --attempt ${attempt}
    deps: [data/code/fit.json, data/code/methods.json, data/plan.json, data/selection, data/reference, data/texts]
    outs:
      - data/fits
      - metrics/schedule.json:  # an uncached output also stops DVC from restoring a failed run
          cache: false

  ceiling:
    desc: Score each encoder under a map that is given the pairs. It follows the fits, so it shows nothing early.
    cmd: python ../../stages pretraining.ceiling
    deps: [data/code/ceiling.json, data/selection, data/reference, data/texts, data/fits]
    outs: [data/ceilings.json]

  analyse:
    desc: Score the fits, and separate their variance.
    cmd: python ../../stages pretraining.analyse
    deps:
      - data/code/analyse.json
      - data/plan.json
      - data/selection
      - data/reference
      - data/tokens
      - data/encoders
      - data/texts
      - data/fits
      - data/ceilings.json
    outs:
      - metrics/tables:
          cache: false
      - metrics/summary.json:
          cache: false

  report:
    desc: Draw the report.
    cmd: python ../../stages pretraining.report
    deps:
      - data/code/report.json
      - data/plan.json
      - data/corpora
      - data/audit.json
      - data/encoders
      - data/fits
      - metrics/summary.json
      - metrics/tables
    outs:
      - plots/report.html:
          cache: false

  record:
    desc: Keep the run in the ledger. Under `dvc repro`, exit non-zero if a fit failed.
    cmd: python ../../stages record
    deps: [plots/report.html]
    always_changed: true
    metrics:
      - metrics/headline.json:
          cache: false

# Listed here, it comes after the headline in `dvc exp show`.
metrics: [metrics/summary.json]

plots:
  - FOSCTTM by encoder: {template: scatter, x: encoder, y: {metrics/tables/fits.csv: foscttm}}
