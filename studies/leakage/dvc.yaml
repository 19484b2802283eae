# The leakage study. params.yaml chooses the source and the profile. `push: false` keeps users' items at this site.
vars:
  - conf/attempt.yaml

stages:
  code:
    desc: Check the settings and the pinned files, and list the code that each stage imports.
    cmd: python ../../stages code studies.leakage.stages
    always_changed: true
    outs: [data/code]

  audit:
    desc: Find the training rows that match a test item.
    cmd: python ../../stages leakage.audit
    deps: [data/code/audit.json, "conf/source/${source}.yaml"]
    outs:
      - data/audit.json
      - data/audit:
          push: false
      - data/rows:
          push: false

  masks:
    desc: Remove the leaked rows, and draw random controls of that size.
    cmd: python ../../stages leakage.masks
    deps: [data/code/masks.json, data/rows, "conf/profile/${profile}.yaml"]
    outs: [data/selection]

  arrays:
    desc: Turn the two sets into what a method is given. Finished chunks of embeddings are reused.
    cmd: python ../../stages leakage.arrays
    deps: [data/code/arrays.json, "conf/source/${source}.yaml", ../../conf/encoders.yaml]
    outs:
      - data/arrays:
          push: false

  fit:
    desc: Fit and score every method under every mask. Finished fits are reused.
    cmd: python ../../stages leakage.fit --attempt ${attempt}
    deps: [data/code/fit.json, data/code/methods.json, data/selection, data/arrays, conf/imported.yaml]
    params:
      - source
      - profile
      - conf/profile/${profile}.yaml: [purpose, fit_seeds]
    outs:
      - data/fits:
          push: false  # a model may hold its training rows
      - data/imported
      - metrics/schedule.json:  # an uncached output also stops DVC from restoring a failed run
          cache: false

  analyse:
    desc: Hold the fits against the plan, give the verdict, and draw the report.
    cmd: python ../../stages leakage.analyse
    deps:
      - data/code/analyse.json
      - data/code/methods.json
      - data/audit.json
      - data/selection
      - data/arrays
      - data/imported
      - data/fits
      - conf/imported.yaml
      - registration
      - data/code/caveats.txt
    params:
      - conf/profile/${profile}.yaml:
    outs:
      - metrics/tables:
          cache: false
      - plots/report.html:
          cache: false
      - metrics/summary.json:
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
