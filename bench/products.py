"""Lists the sizes of the matrix products in the benchmark's models.

They are read from `lanner profile` on image and language models, among them Whisper and ViT.
A convolution counts as the product of its output's pixels, its taps times its input channels,
and its output channels. Attention and depthwise convolutions are not products on a device. A size
that several models have is listed once.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Product:
    model: str
    rows: int
    depth: int
    columns: int
    transposed: bool = False  # B is [columns, depth], as the weights of a convolution are.

    @property
    def flops(self) -> int:
        return 2 * self.rows * self.depth * self.columns


def parse_products(model: str, text: str) -> list[Product]:
    """Reads words such as `49x512x1000`: rows, depth and columns, and a `t` if B is transposed."""
    products = []
    for word in text.split():
        rows, depth, columns = (int(size) for size in word.removesuffix("t").split("x"))
        products.append(Product(model, rows, depth, columns, word.endswith("t")))
    return products


_SIZES = {
    "resnet18": """
        12544x147x64t 3136x576x64t 784x576x128t 784x1152x128t 784x64x128t 196x1152x256t
        196x2304x256t 196x128x256t 49x2304x512t 49x4608x512t 49x256x512t 1x512x1000t""",
    "resnet50": """
        3136x64x64t 3136x64x256t 3136x256x64t 3136x256x128t 784x128x512t 784x256x512t 784x512x128t
        784x512x256t 196x256x1024t 196x512x1024t 196x1024x256t 196x1024x512t 49x512x2048t
        49x1024x2048t 49x2048x512t 1x2048x1000t""",
    "mobilenetv2": """
        12544x27x32t 12544x32x16t 12544x16x96t 3136x96x24t 3136x24x144t 3136x144x24t 784x144x32t
        784x32x192t 784x192x32t 196x192x64t 196x64x384t 196x384x64t 196x384x96t 196x96x576t
        196x576x96t 49x576x160t 49x160x960t 49x960x160t 49x960x320t 49x320x1280t 1x1280x1000t""",
    "minilm": "128x384x384 128x384x1536 128x1536x384",
    "distilgpt2": """
        14x768x2304 14x768x768 14x768x3072 14x3072x768 14x768x50257
        1x768x2304 1x768x768 1x768x3072 1x3072x768 1x768x50257""",
    "smollm2": """
        13x576x576 13x576x192 13x576x1536 13x1536x576 13x576x49152
        1x576x576 1x576x192 1x576x1536 1x1536x576 1x576x49152""",
    "whisper": """
        3000x240x384t 1500x1152x384t 1500x384x384 1500x384x1536 1500x1536x384
        16x384x384 16x384x1536 16x1536x384 16x384x51865""",
    "vit": "196x768x768t 197x768x768 197x768x3072 197x3072x768 1x768x1000t",
}

PRODUCTS = {model: parse_products(model, text) for model, text in _SIZES.items()}
