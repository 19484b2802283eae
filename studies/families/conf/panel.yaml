# Encoders of the project's conf/encoders.yaml. Every vision encoder is crossed with every language encoder.
# On a generated source no model is loaded, and a simulated encoder stands in for each.
vision:
  resnet-50:
    family: ResNet
    architecture: convolutional network
    objective: supervised classification
    data: ImageNet-1k
    paired: false
  vit-b32:
    family: supervised ViT
    architecture: vision transformer
    objective: supervised classification
    data: ImageNet-21k
    paired: false
  dinov2:
    family: DINOv2
    architecture: vision transformer
    objective: self-distillation
    data: LVD-142M
    paired: false
    role: development
language:
  bert:
    family: BERT
    architecture: transformer encoder
    objective: masked language modelling
    data: BookCorpus and English Wikipedia
    paired: false
  gpt2:
    family: GPT-2
    architecture: transformer decoder
    objective: next-token prediction
    data: WebText
    paired: false
  mpnet:
    family: Sentence MPNet
    architecture: transformer encoder
    objective: contrastive on pairs of texts
    data: pairs of texts, COCO captions among them
    paired: false
    role: development
