# The encoders that a source may name. docs/encoders.md explains each setting.
dinov2:  # as in the published caches
  model: facebook/dinov2-base
  revision: f9e44c814b77203eaa57a6bdbbd535f21ede1415
  pooling: mean
  image: {size: 224, resample: bilinear, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
dinov2-small:
  model: facebook/dinov2-small
  revision: ed25f3a31f01632728cabb09d1542f84ab7b0056
  pooling: mean
  image: {size: 224, resample: bilinear, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
resnet-50:
  model: microsoft/resnet-50
  revision: 34c2154c194f829b11125337b98c8f5f9965ff19
  pooling: mean
  image: {size: 224, shorter_side: 256, resample: bicubic, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
vit-b16:  # supervised on ImageNet
  model: google/vit-base-patch16-224
  revision: 3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3
  pooling: first
  image: {size: 224, resample: bilinear, mean: [0.5, 0.5, 0.5], std: [0.5, 0.5, 0.5]}
vit-b32:  # supervised on ImageNet-21k; a quarter of vit-b16's work
  model: google/vit-base-patch32-224-in21k
  revision: 98cb6f7099d372694c8547bf7002289b36857dc7
  pooling: first
  image: {size: 224, resample: bilinear, mean: [0.5, 0.5, 0.5], std: [0.5, 0.5, 0.5]}

mpnet:  # as in the published caches
  model: sentence-transformers/all-mpnet-base-v2
  revision: e8c3b32edf5434bc2275fc9bab85f82640a19130
  pooling: mean
  text: {max_tokens: 384}
minilm:
  model: sentence-transformers/all-MiniLM-L6-v2
  revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  pooling: mean
  text: {max_tokens: 256}
bert:
  model: google-bert/bert-base-uncased
  revision: 86b5e0934494bd15c9632b12f734a8a67f723594
  pooling: mean
  text: {max_tokens: 512}
gpt2:
  model: openai-community/gpt2
  revision: 607a30d783dfa663caf39e06633721c8d4cfcd7e
  pooling: mean
  text: {max_tokens: 1024}
t5-small:  # its encoder half
  model: google-t5/t5-small
  revision: df1b051c49625cf57a3d0d8d3863ed4d13564fe4
  pooling: mean
  text: {max_tokens: 512}
