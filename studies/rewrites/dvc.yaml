# The rewrites study. params.yaml chooses the source and the experiment.
# `push: false` keeps an output that holds users' text, or a model trained on it, at this site.
stages:
  code:
    desc: Check the settings and the pinned files, and list the code that each stage imports.
    cmd: python ../../stages code studies.rewrites.stages
    always_changed: true
    outs: [data/code]

  pairs:
    desc: Read or generate the pairs, put placeholders in, and quarantine those that fail validation.
    cmd: python ../../stages rewrites.pairs "${source}"
    deps: [data/code/pairs.json, "conf/source/${source}.yaml"]
    params:
      - conf/protocol.yaml: [validation]
    outs:
      - data/corpus:
          push: false

  split:
    desc: Deal groups of linked documents to the splits and the held-out sets.
    cmd: python ../../stages rewrites.split "${source}"
    deps: [data/code/split.json, data/corpus, "conf/source/${source}.yaml"]
    params:
      - conf/protocol.yaml: [split]
    outs:
      - data/split:
          push: false

  leaks:
    desc: Fail if the split leaks.
    cmd: python ../../stages rewrites.leaks
    deps: [data/code/leaks.json, data/split]
    params:
      - conf/protocol.yaml: [split.jaccard]
    outs: [data/split_audit.json]

  train:
    desc: Learn, train or read every system. Finished runs are reused.
    cmd: python ../../stages rewrites.train "${source}" "${experiment}" "${budget}"
    deps:
      - data/code/train.json
      - data/code/models.json
      - data/split
      - data/split_audit.json
      - conf/systems.yaml
      - conf/experiment/${experiment}.yaml
      - conf/budget/${budget}.yaml
    params:
      - conf/attached.yaml: [system]
      - conf/protocol.yaml: [validation.most_characters]
    outs:
      - data/systems:
          push: false
      - data/manifests

  score_development:
    desc: Run every system on val, and score its outputs.
    cmd: python ../../stages rewrites.score development
    deps: [data/code/score.json, data/split, data/systems, conf/encoders.yaml]
    params: [encoder]
    outs:
      - data/scores/development.parquet:
          push: false

  plan:
    desc: Choose the system on val, hold the run against its registration, and label its evidence.
    cmd: python ../../stages rewrites.plan
    deps:
      - data/code/plan.json
      - data/code/score.json
      - data/code/analyse.json
      - data/split
      - data/systems
      - data/scores/development.parquet
      - conf/encoders.yaml
      - conf/source/${source}.yaml
      - registration
      - data/code/caveats.txt
    params:
      - source
      - experiment
      - encoder
      - conf/protocol.yaml: [analysis]
    outs: [data/plan.json]

  score_confirmatory:
    desc: Once the plan is locked, do the same on the confirmatory sets.
    cmd: python ../../stages rewrites.score confirmatory
    deps: [data/code/score.json, data/split, data/systems, data/plan.json]
    outs:
      - data/scores/confirmatory.parquet:
          push: false
      - metrics/schedule.json:
          cache: false

  analyse:
    desc: Turn the scores into gains over B0, style distances and verdicts.
    cmd: python ../../stages rewrites.analyse
    deps: [data/code/analyse.json, data/split, data/systems, data/scores, data/plan.json]
    params:
      - conf/protocol.yaml: [analysis]
    outs:
      - data/findings/analysis
      - metrics/summary.json:
          cache: false

  audit:
    desc: Look for memorised and contaminated originals, check the baselines, and sum the spend.
    cmd: python ../../stages rewrites.audit "${source}"
    deps: [data/code/audit.json, data/split, data/systems, data/scores, data/plan.json]
    params:
      - conf/protocol.yaml: [analysis]
      - conf/attached.yaml: [corpus, ledger]
    outs: [data/findings/audits]

  sample:
    desc: Draw the texts that people rate, and the errors that they label.
    cmd: python ../../stages rewrites.sample
    deps: [data/code/sample.json, data/corpus, data/split, data/systems, data/scores, data/plan.json]
    params:
      - conf/protocol.yaml: [review]
    outs:
      - data/samples:
          push: false

  review:
    desc: Analyse the ratings and labels that have come back.
    cmd: python ../../stages rewrites.review
    deps: [data/code/review.json, data/samples, data/plan.json]
    params:
      - conf/protocol.yaml: [review]
      - conf/attached.yaml: [ratings, labels]
    outs: [data/findings/review]

  report:
    desc: Draw the report, and write its tables.
    cmd: python ../../stages rewrites.report
    deps:
      - data/code/report.json
      - data/corpus
      - data/split
      - data/split_audit.json
      - data/systems
      - data/manifests
      - data/plan.json
      - data/findings
    outs:
      - metrics/tables:
          cache: false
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
