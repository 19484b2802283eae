"""The file names of the published layout."""

from controlarm.sources.roles import Role

ARCHIVES = {"coco": "caption_datasets.zip", "genome": "image_data.json.zip", "paragraphs": "paragraphs_v1.json.zip"}
MEMBERS = {"coco": "dataset_coco.json", "genome": "image_data.json", "paragraphs": "paragraphs_v1.json"}
CACHES: dict[Role, str] = {
    "train_x": "embeddings/coco_train2014/vision/dinov2_vit-b14@224_mean.pt",
    "train_y": "embeddings/StanfordParagraphCaptioning/language/mpnet.pt",
    "validation_x": "embeddings/coco_val2014/vision/dinov2_vit-b14@224_mean.pt",
    "validation_y": "embeddings/coco_val2014/language/mpnet.pt",
}
