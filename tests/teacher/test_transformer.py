"""The teacher's encoder gives the vectors that its makers' does."""

import ml_dtypes
import numpy as np
import onnxruntime
import pyarrow as pa
import pytest
from safetensors.numpy import load_file, save_file

import batchcls
from batchcls.model.file.teacher import Reader
from batchcls.training.teacher.reading import Encoding, likeness
from batchcls.training.teacher.scripts import narrowed
from batchcls.training.teacher.transformer import (
    ENGLISH,
    MULTILINGUAL,
    load_transformer,
    suitable_teacher,
)
from batchcls.training.teacher.tuning import vectors
from tests.synthetic import make_tickets
from tests.teacher.teachers import write_teacher

TEXTS = make_tickets(40)["text"].combine_chunks()


def vectors_of(folder, texts=TEXTS):
    return Encoding(load_transformer(str(folder)), is_int8=False).vectors(texts, "")


def test_its_vectors_are_those_of_the_published_onnx_file(from_hub):
    from huggingface_hub import hf_hub_download

    transformer = load_transformer(from_hub("sentence-transformers/all-MiniLM-L6-v2") + "@main")
    assert len(transformer.revision) == 40
    reference = onnxruntime.InferenceSession(
        hf_hub_download(from_hub("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), "onnx/model.onnx")
    )
    exact, rounded = (Encoding(transformer, is_int8) for is_int8 in (False, True))
    found, tokens = exact.vectors(TEXTS, ""), exact.reader.encode(TEXTS)
    for row in range(5):
        ids = tokens.padded(np.array([row]))
        assert (ids[0, 0], ids[0, -1]) == (101, 102)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        states = reference.run(None, {name: v.astype(np.int64) for name, v in inputs.items()})[0]
        assert np.allclose(found[row, -transformer.width :], states.mean(1), atol=1e-4)
        assert np.allclose(found[row], vectors(transformer, ids), atol=1e-4)
    assert 0.98 < likeness(found, rounded.vectors(TEXTS, "")) < 1


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_weights_may_be_of_half_width_and_have_any_prefix(tmp_path, tickets, dtype):
    halved = write_teacher(tmp_path / "half", dtype=dtype, prefix="bert.")
    assert np.allclose(vectors_of(halved), vectors_of(write_teacher(tmp_path / "full")), atol=0.05)
    summary = batchcls.train(
        tickets[:99], validation=tickets[99:200], model=tmp_path / "m", embeddings=halved, epochs=1
    )
    assert summary.embeddings_coverage == 1


def test_xlm_r_counts_its_positions_from_after_the_padding(tmp_path):
    roberta = write_teacher(tmp_path / "roberta", model_type="xlm-roberta", pad_token_id=1)
    tensors, name = (
        load_file(roberta / "model.safetensors"),
        "embeddings.position_embeddings.weight",
    )
    save_file(
        tensors | {name: tensors[name][2:]}, write_teacher(tmp_path / "bert") / "model.safetensors"
    )
    assert np.array_equal(vectors_of(roberta), vectors_of(tmp_path / "bert"))


def test_tokens_of_other_scripts_are_left_out_and_change_nothing(from_hub):
    whole = load_transformer(from_hub(MULTILINGUAL))
    texts = pa.array(["배송이 정말 빨라요 <mask>", "환불해 주세요, déjà vu!", "좋아요 😀 12"])
    narrow = narrowed(whole, pa.chunked_array([texts]))
    assert len(narrow.tokens) < 0.55 * len(whole.tokens)
    readers = [Reader(each.reading) for each in (whole, narrow)]
    before, after = (reader.encode(texts).flat() for reader in readers)
    assert np.array_equal(whole.tokens[before], narrow.tokens[after])
    russian = readers[1].encode(pa.array(["посылка"])).flat()
    assert len(russian) > len("посылка") and 3 not in russian  # That is the unknown token.


def test_a_long_text_is_read_at_both_ends(tmp_path):
    long, ends = (f"refund {'the ' * middle}parcel" for middle in (50_000, 32))
    found = vectors_of(
        write_teacher(tmp_path), pa.array([long, ends, long.replace("parcel", "app")])
    )
    assert np.array_equal(found[0], found[1]) and not np.allclose(found[0], found[2])


def test_it_runs_in_float32_where_8_bits_spoil_it(tmp_path):
    transformer = load_transformer(str(write_teacher(tmp_path)))
    assert Encoding.suited_to(transformer, TEXTS).is_int8
    transformer.shift[0] = 1e4  # An outlier that takes the whole range of a byte.
    transformer.layers[0].attend[0] = 0
    transformer.layers[0].merge[:] *= 1e5
    assert not Encoding.suited_to(transformer, TEXTS).is_int8


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "gpt2"}, "its architecture is gpt2"),
        ({"hidden_act": "swiglu"}, "its hidden_act is swiglu"),
        ({"num_hidden_layers": 9}, "it lacks 'encoder.layer.3"),
    ],
)
def test_another_architecture_is_a_clear_error(tmp_path, tickets, config, cause):
    with pytest.raises(batchcls.InputError, match=f"{cause}.*BERT or XLM-R"):
        batchcls.train(tickets, model=tmp_path / "m", teacher=write_teacher(tmp_path, **config))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Where is my parcel? It has not come.", ENGLISH),
        ("Wo ist mein Paket? Es ist nicht gekommen.", MULTILINGUAL),
        ("我的包裹在哪里 the parcel", MULTILINGUAL),
    ],
)
def test_auto_goes_by_the_language(text, expected):
    assert suitable_teacher(pa.chunked_array([[text]])) == expected
