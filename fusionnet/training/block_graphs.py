"""Rebuilds the shipped graphs of one transformer block, which hold no weights."""

import onnx
from onnx import TensorProto, helper

from fusionnet.model.transformer import BLOCK_VALUES, DINOV2, SIGLIP, Shape


def block_graph(shape: Shape) -> onnx.ModelProto:
    """Tokens (batch, count, width) to tokens. Its weights are 8-bit, as are its inputs to each product."""
    nodes, weights, width = list[onnx.NodeProto](), list[TensorProto](), shape.width

    def weight(name: str, kind: int, *dimensions: int) -> str:
        tensor = TensorProto(name=name, data_type=kind, dims=dimensions, data_location=TensorProto.EXTERNAL)
        tensor.external_data.add(key="location", value="given")
        weights.append(tensor)
        return name

    def node(operator: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"{operator}{len(nodes)}"], **attributes))  # type: ignore[arg-type]
        return str(nodes[-1].output[0])

    def norm(name: str, tokens: str) -> str:
        own = (weight(f"{name}.{part}", TensorProto.FLOAT, width) for part in ("weight", "bias"))
        return node("LayerNormalization", tokens, *own, epsilon=1e-6)

    def linear(name: str, tokens: str, inputs: int, outputs: int) -> str:
        blocks = inputs // BLOCK_VALUES
        steps = weight(f"{name}.steps", TensorProto.UINT8, outputs, blocks, BLOCK_VALUES)
        scales = weight(f"{name}.scales", TensorProto.FLOAT, outputs, blocks)
        sizes = {"K": inputs, "N": outputs, "bits": 8, "block_size": BLOCK_VALUES, "accuracy_level": 4}
        product = node("MatMulNBits", tokens, steps, scales, domain="com.microsoft", **sizes)
        return node("Add", product, weight(f"{name}.bias", TensorProto.FLOAT, outputs))

    normed = norm("norm1", "tokens")
    parts = [linear(name, normed, width, width) for name in ("query", "key", "value")]
    attended = node("MultiHeadAttention", *parts, domain="com.microsoft", num_heads=width // 64)
    mixed = node("Add", "tokens", linear("out", attended, width, width))
    wide = node("Gelu", linear("up", norm("norm2", mixed), width, 4 * width), approximate=shape.gelu)
    last = node("Add", mixed, linear("down", wide, 4 * width, width))
    first, final = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", "count", width])]
        for name in ("tokens", last)
    )
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(
        helper.make_graph(nodes, "block", first, final, weights), opset_imports=opsets, ir_version=9
    )


if __name__ == "__main__":
    for shape in (SIGLIP, DINOV2):
        shape.graph.write_bytes(block_graph(shape).SerializeToString())
