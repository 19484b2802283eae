# The study of held-out encoder families. params.yaml chooses the source and the profile; conf/panel.yaml, the encoders.
vars:
  - conf/attempt.yaml

stages:
  code:
    desc: Check the settings and the pinned files, and list the code that each stage imports.
    cmd: python ../../stages code studies.families.stages
    always_changed: true
    outs: [data/code]

  select:
    desc: Check the panel, clean the source's rows, and give them their categories.
    cmd: python ../../stages families.select
    deps: [data/code/select.json, "../../conf/source/${source}.yaml", conf/profile, conf/panel.yaml]
    params: [source, profile]
    outs:
      - data/selection
      - data/raw:
          push: false
      - data/identity.parquet:
          push: false
      - data/categories.json:
          push: false

  embed:
    desc: Embed the source and its hard negatives with each encoder of the panel. Finished chunks are reused.
    cmd: python ../../stages families.embed
    deps:
      - data/code/embed.json
      - data/identity.parquet
      - data/selection
      - data/categories.json
      - conf/panel.yaml
      - ../../conf/encoders.yaml
      - ../../conf/source/${source}.yaml
    outs:
      - data/embeddings:
          push: false

  fit:
    desc: Align every crossing with every fit seed, and refit under the category shifts. Finished fits are reused.
    cmd: python ../../stages families.fit --attempt ${attempt}
    deps: [data/code/fit.json, data/code/methods.json, data/selection, data/categories.json, data/embeddings, conf/profile, conf/panel.yaml]
    params: [source, profile]
    outs:
      - data/fits
      - data/refits
      - metrics/schedule.json:  # an uncached output also stops DVC from restoring a failed run
          cache: false

  analyse:
    desc: Score the crossings and the families, with their semantic controls and diagnostics.
    cmd: python ../../stages families.analyse
    deps:
      - data/code/analyse.json
      - data/code/methods.json
      - data/selection
      - data/categories.json
      - data/embeddings
      - data/fits
      - data/refits
      - conf/profile
      - conf/panel.yaml
      - registration
      - data/code/caveats.txt
    params: [source, profile]
    outs:
      - data/analysis.json
      - metrics/tables:
          cache: false
      - metrics/summary.json:
          cache: false

  report:
    desc: Draw the report.
    cmd: python ../../stages families.report
    deps: [data/code/report.json, data/analysis.json]
    outs:
      - plots/report.html:
          cache: false
      - plots/crossings.png:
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
