# The overlap study. params.yaml chooses the source and the profile.
# `push: false` keeps an output at this site; `controlarm share` changes that.
vars:
  - conf/attempt.yaml

stages:
  code:
    desc: Check the settings and the pinned files, and list the code that each stage imports.
    cmd: python -m stages code
    always_changed: true
    outs: [data/code]

  archives:
    desc: Fetch or generate the source's metadata, and check its hashes.
    cmd: python -m stages archives "${source}"
    deps: [data/code/archives.json, "conf/source/${source}.yaml"]
    outs:
      - data/raw:
          push: false

  identity:
    desc: Name the source of every cached row.
    cmd: python -m stages identity "${source}"
    deps: [data/code/identity.json, data/raw, "conf/source/${source}.yaml"]
    outs:
      - data/identity.parquet:
          push: false

  masks:
    foreach:
      - original
      - validation_clean
      - fully_dedup
      - random_drop_validation_size_matched-0
      - random_drop_validation_size_matched-1000
      - random_drop_validation_size_matched-1001
      - random_drop_validation_size_matched-1002
      - random_drop_size_matched-0
      - random_drop_size_matched-1000
      - random_drop_size_matched-1001
      - random_drop_size_matched-1002
    do:
      desc: Choose the training texts of one arm. A control's name ends in its selection seed.
      cmd: python -m stages masks ${item}
      deps: [data/code/masks.json, data/identity.parquet]
      outs: ["data/masks/${item}.json"]

  match:
    desc: Draw the further controls that the profile asks for, matched or of its own selection seeds.
    cmd: python -m stages match "${profile}"
    deps: [data/code/match.json, data/identity.parquet]
    params:
      - conf/profile/${profile}.yaml: [sensitivity, selection_seeds]
    outs: [data/masks/matched]

  duplicates:
    desc: If the profile names detectors, find near-duplicate images, and make their masks and controls.
    cmd: python -m stages duplicates "${source}" "${profile}"
    deps: [data/code/duplicates.json, data/identity.parquet, "conf/source/${source}.yaml", conf/encoders.yaml]
    params:
      - conf/profile/${profile}.yaml: [near_duplicates, selection_seeds]
    outs:
      - data/masks/near
      - data/duplicates:
          push: false
      - data/text_images:
          push: false

  review:
    desc: Make the blind review page for the matches, and turn its decisions into precision by score band.
    cmd: python -m stages review "${source}"
    deps: [data/code/review.json, data/duplicates, "conf/source/${source}.yaml", conf/review.yaml]
    outs:
      - data/review:
          push: false
      - metrics/near_duplicates:
          cache: false

  select:
    desc: Cap the rows, draw the queries, and audit every mask.
    cmd: python -m stages select "${profile}"
    deps: [data/code/select.json, data/identity.parquet, data/masks, data/duplicates]
    params:
      - conf/profile/${profile}.yaml: [purpose, caps, selection_seeds]
    outs: [data/selection]

  embeddings:
    desc: Check or compute the four caches, and reduce each to a unit row for each item.
    cmd: python -m stages embeddings "${source}"
    deps: [data/code/embeddings.json, data/identity.parquet, data/raw, "conf/source/${source}.yaml", conf/encoders.yaml]
    outs:
      - data/embeddings/train_x:
          push: false
      - data/embeddings/train_y:
          push: false
      - data/embeddings/validation_x:
          push: false
      - data/embeddings/validation_y:
          push: false

  fit:
    desc: Align and rank for every mask, fit seed and method. Finished fits are reused.
    cmd: python -m stages fit "${source}" "${profile}" --attempt ${attempt}
    deps: [data/code/fit.json, data/code/methods.json, data/selection, data/embeddings]
    params:
      - conf/profile/${profile}.yaml: [purpose, fit_seeds]
    outs:
      - data/fits
      - data/records
      - metrics/schedule.json:  # an uncached output also stops DVC from restoring a failed run
          cache: false

  plan:
    desc: Hold the run against its registration, and label its evidence.
    cmd: python -m stages plan "${source}" "${profile}"
    deps:
      - data/code/plan.json
      - data/code/analyse.json
      - data/code/fit.json
      - data/code/methods.json
      - data/code/embeddings.json
      - data/embeddings
      - data/fits
      - registration
      - data/code/caveats.txt
      - conf/source/${source}.yaml
    params:
      - conf/profile/${profile}.yaml:
    outs: [data/plan.json]

  analyse:
    desc: Turn the stored ranks into scores, contrasts and verdicts.
    cmd: python -m stages analyse
    deps: [data/code/analyse.json, data/plan.json, data/selection, data/fits]
    outs:
      - metrics/tables:
          cache: false
      - plots/data:
          cache: false
      - metrics/summary.json:
          cache: false

  report:
    desc: Draw the report.
    cmd: python -m stages report
    deps: [data/code/report.json, data/plan.json, data/selection, data/fits, metrics/summary.json]
    outs:
      - plots/report.html:
          cache: false
      - plots/headline.png:
          cache: false

  record:
    desc: Keep the run in the ledger. Under `dvc repro`, exit non-zero if a fit failed.
    cmd: python -m stages record
    deps: [metrics/near_duplicates, plots/report.html]
    always_changed: true
    metrics:
      - metrics/headline.json:
          cache: false

# Listed here, it comes after the headline in `dvc exp show`.
metrics: [metrics/summary.json]

plots:
  - Scores:
      template: scatter
      x: fit_seed
      y:
        plots/data/scores.csv: [O (diagnostic-only), C, D, Rv (diagnostic-only), Rp]
      y_label: clean-query FOSCTTM
  - Ranks:
      template: linear
      x: log10_k
      y:
        plots/data/recall.csv: [O (diagnostic-only), C, D, Rv (diagnostic-only), Rp]
      y_label: clean-query Recall@k
  - plots/headline.png
