# COCO 2014 images and Stanford paragraphs, with the caches of Schnaus et al. (arXiv 2610.09411). About 700 MB.
layout: coco
metadata:
  coco:
    path: caption_datasets.zip
    url: https://cs.stanford.edu/people/karpathy/deepimagesent/caption_datasets.zip
    sha256: 4cfd70132527b80933105e5829dc9034eaab9573482e2e680abbab6130244817
  genome:
    path: image_data.json.zip
    url: https://homes.cs.washington.edu/~ranjay/visualgenome/data/dataset/image_data.json.zip
    sha256: b87a94918cb2ff4d952cf1dfeca0b9cf6cd6fd204c2f8704645653be1163681a
  paragraphs:
    path: paragraphs_v1.json.zip
    url: https://homes.cs.washington.edu/~ranjay/visualgenome/data/dataset/paragraphs_v1.json.zip
    sha256: 8407f1068e0711e5f6550d641c523ee26984ee8e02c1d51564369cccd56e8b26
embeddings:
  train_x:
    path: embeddings/coco_train2014/vision/dinov2_vit-b14@224_mean.pt
    url: https://huggingface.co/datasets/schnaus/unpaired-rosetta-embeddings/resolve/b39767e18cdb5031020a0e1c4b8d9fba6ae13453/embeddings/coco_train2014/vision/dinov2_vit-b14@224_mean.pt
    sha256: 431d0caf275e71837ced1d519d5a3464a8b6896744529188e1bae95b10cd013c
  train_y:
    path: embeddings/StanfordParagraphCaptioning/language/mpnet.pt
    url: https://huggingface.co/datasets/schnaus/unpaired-rosetta-embeddings/resolve/b39767e18cdb5031020a0e1c4b8d9fba6ae13453/embeddings/StanfordParagraphCaptioning/language/mpnet.pt
    sha256: d9c85440e34084b70890e07ac16a3a089a1b54d461e50268b681c7485016ac45
  validation_x:
    path: embeddings/coco_val2014/vision/dinov2_vit-b14@224_mean.pt
    url: https://huggingface.co/datasets/schnaus/unpaired-rosetta-embeddings/resolve/b39767e18cdb5031020a0e1c4b8d9fba6ae13453/embeddings/coco_val2014/vision/dinov2_vit-b14@224_mean.pt
    sha256: 13bc24b7ed9164f605d0892fe2bbc17feb30d8fcc66bb2e94d2a0ad77e9f8e3a
  validation_y:
    path: embeddings/coco_val2014/language/mpnet.pt
    url: https://huggingface.co/datasets/schnaus/unpaired-rosetta-embeddings/resolve/b39767e18cdb5031020a0e1c4b8d9fba6ae13453/embeddings/coco_val2014/language/mpnet.pt
    sha256: dc960f4d1fda472f3ddfbd9e5e618e1ef43072261ec19e291c5cb8089006fb1a
text_images:  # only for near-duplicates. No hash is published, so the first download records one
  path: embeddings/StanfordParagraphCaptioning/vision/dinov2_vit-b14@224_mean.pt
  url: https://huggingface.co/datasets/schnaus/unpaired-rosetta-embeddings/resolve/b39767e18cdb5031020a0e1c4b8d9fba6ae13453/embeddings/StanfordParagraphCaptioning/vision/dinov2_vit-b14@224_mean.pt
