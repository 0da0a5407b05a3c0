"""Say what a photo shows: python examples/classify_photo.py MODEL.onnx PHOTO

The model is any ImageNet classifier of 224 by 224 pixels: `python -m bench.models resnet18` makes
one. This needs huggingface_hub and pillow.
"""

import json
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps

import lanner

MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

session = lanner.InferenceSession(sys.argv[1])
config = json.loads(Path(hf_hub_download("microsoft/resnet-50", "config.json")).read_bytes())

upright = ImageOps.exif_transpose(Image.open(sys.argv[2])).convert("RGB")
middle = ImageOps.fit(upright, (256, 256)).crop((16, 16, 240, 240))
pixels = ((np.asarray(middle) / 255 - MEAN) / SPREAD).astype(np.float32)
logits = session.run(None, {session.get_inputs()[0].name: pixels.transpose(2, 0, 1)[None]})[0][0]

chances = np.exp(logits - np.logaddexp.reduce(logits))
for index in np.argsort(-chances)[:5]:
    print(f"{chances[index]:6.1%}  {config['id2label'][str(index)]}")
