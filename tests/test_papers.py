"""Each paper's equations, against a small calculation that shares no code with ours."""

import itertools
import math

import numpy as np
import pytest
import torch
from scipy import ndimage
from scipy.special import erf, expit, softmax
from skimage.color import rgb2lab
from sklearn.decomposition import PCA
from timm.models._efficientnet_blocks import SqueezeExcite

from helpers import MATERIALS, drawing, fitted
from small_networks import small_networks
from wastebench import WastebenchError
from wastebench.models.papers.ce_efficientnet import CeAttention, DpSafm
from wastebench.models.papers.fusion_features import Attention, lab_histogram
from wastebench.models.papers.fusion_graph import BankedGraph, GraphLayer, nearest_edges
from wastebench.models.papers.pcanet import PcaLayer, PcaNet, entropy
from wastebench.models.registry import find_model

SMALL_FUSION = {"backbone": "resnet18.a1_in1k", "size": 64, "epochs": 2, "batch_size": 22}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def array(tensor):
    return tensor.detach().double().numpy()


def shaken(module):
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return module.eval()


def pointwise(layer, values):
    bias = array(layer.bias).reshape(-1, *[1] * (values.ndim - 1))
    return np.tensordot(array(layer.weight)[:, :, 0, 0], values, 1) + bias


def built(model, classes=6, **settings):
    return find_model(model).create(list(map(str, range(classes))), 0, settings).build(fresh=False)


def size_of(network):
    return sum(parameter.numel() for parameter in network.parameters())


def test_channel_and_spatial_attention():
    block, maps = shaken(Attention(32)), torch.randn(1, 32, 9, 8)
    x = array(maps)[0]
    hidden = pointwise(block.channels[0], x.mean(axis=(1, 2))).clip(min=0)
    x = x * expit(pointwise(block.channels[2], hidden))[:, None, None]
    kernels = array(block.places.weight)[0]
    places = sum(
        ndimage.correlate(summary, kernel, mode="constant")
        for summary, kernel in zip((x.max(axis=0), x.mean(axis=0)), kernels, strict=True)
    )
    assert array(block(maps))[0] == pytest.approx(
        x * expit(places + block.places.bias.item()), abs=1e-5
    )


def test_the_lab_histogram():
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    for pixels in (noise, np.asarray(drawing("glass", 1).resize((64, 64)))):
        lab = (rgb2lab(pixels) * [2.55, 1, 1] + [0, 128, 128]).round().reshape(-1, 3)
        expected = np.histogramdd(lab, bins=8, range=[(0, 256)] * 3)[0].ravel() / 64**2
        found = array(lab_histogram(torch.tensor(pixels).permute(2, 0, 1)[None] / 255))[0]
        assert np.abs(found - expected).sum() < 0.004
    greys = torch.linspace(0, 1, 256).expand(1, 3, 1, 256)
    assert lab_histogram(greys).view(8, 8, 8)[:, 4, 4].sum() == 1


def test_edges_run_from_the_nearest_neighbours_to_the_node():
    line = torch.tensor([[0.0], [1], [3], [10]])
    itself = torch.eye(4, dtype=torch.bool)
    # 10's nearest is 3, but 3's is 1: so 3 speaks to 10, and 10 to nobody.
    assert nearest_edges(line, line, 1, itself).T.tolist() == [[1, 0], [0, 1], [1, 2], [2, 3]]
    assert nearest_edges(line, line, 20, itself).shape == (2, 4 * 3)
    bank, nodes = torch.randn(30, 7), torch.randn(5, 7)
    for node, sources in zip(nodes, nearest_edges(bank, nodes, 4)[0].view(5, 4), strict=True):
        distances = [math.dist(node, other) for other in bank]
        assert sources.tolist() == np.argsort(distances)[:4].tolist()


def test_graph_attention_gathers_along_those_edges():
    layer, bank, node = shaken(GraphLayer(6, 8, 2, 0)), torch.randn(5, 6), torch.randn(1, 6)
    gat = layer.attention
    h = array(torch.cat([bank[[1, 4]], node])) @ array(gat.lin_l.weight).T + array(gat.lin_l.bias)
    h = h.reshape(3, 2, 4)
    summed = h + h[2]
    alpha = softmax((np.maximum(summed, 0.2 * summed) * array(gat.att)).sum(axis=2), axis=0)
    out = (alpha[..., None] * h).sum(axis=0).ravel() + array(gat.bias)
    out += array(gat.res.weight) @ array(node)[0]
    out = np.where(out > 0, out, np.expm1(out))
    norm = layer.finish[1]
    out = (out - out.mean()) / np.sqrt(out.var() + 1e-5) * array(norm.weight) + array(norm.bias)
    found, weights = layer(bank, node, torch.tensor([[1, 4], [0, 0]]))
    assert array(found)[0] == pytest.approx(out, abs=1e-5)
    assert array(weights) == pytest.approx(alpha[:2].mean(axis=1), abs=1e-5)


def test_in_training_a_node_meets_neither_its_own_group_nor_an_empty_slot():
    graph, nodes = BankedGraph(4, k=20, heads=8, dropout=0), torch.randn(5, 4)
    graph.open_bank(torch.tensor([7, 7, 8, 9, 5, 6]))
    graph.store(torch.arange(5), nodes)
    assert sorted(graph.edges(nodes[:1], torch.tensor([[7, 9]]))[0].tolist()) == [2, 4]
    assert graph.training


def test_the_histogram_is_of_the_unaugmented_image():
    network = built("graph-fusion", **SMALL_FUSION).eval()
    plain, edited = torch.rand(2, 2, 3, 64, 64)
    assert torch.equal(network.nodes(edited / 2, plain)[:, 1024:], lab_histogram(plain))


def test_graph_fusion_has_the_papers_widths_and_its_ablations():
    whole = built("graph-fusion")
    bare = built("graph-fusion", attention=False, histogram=False, dynamic_k=False)
    assert (whole.graph.bank.shape[1], whole.graph.k, whole.graph.width) == (1536, 20, 256)
    assert (bare.graph.bank.shape[1], bare.graph.k) == (1024, 10)
    attention = 2 * 2048 * 128 + 128 + 2048 + 2 * 49 + 1
    assert size_of(whole) - size_of(bare) == attention + 512 * 1024


@small_networks()
def test_the_bank_holds_training_items_only(examples):
    model = fitted("graph-fusion", *examples, **SMALL_FUSION, bank=30, balance="smote")
    banked = {bytes(row.tolist()).hex() for row in model.network.hashes}
    assert len(banked) == 30
    assert banked <= {image.content_hash for image in examples[0].images}


def test_pca_kernels_are_each_groups_principal_components():
    regions = ndimage.gaussian_filter(
        np.random.default_rng(0).random((60, 2, 8, 8)), (0, 0, 1, 0.5)
    )
    groups, layer = np.arange(60) % 2, PcaLayer(groups=3, count=4, size=3)
    layer.learn(zip(torch.tensor(regions).split(7), torch.tensor(groups).split(7), strict=True))
    for group in (0, 1):
        corners = itertools.product(range(6), repeat=2)
        patches = np.array(
            [regions[groups == group][:, :, y : y + 3, x : x + 3] for y, x in corners]
        )
        expected = PCA(4).fit(patches.reshape(-1, 9)).components_
        agreement = np.abs((array(layer.kernels[group]).reshape(4, 9) * expected).sum(axis=1))
        assert agreement == pytest.approx(np.ones(4), abs=1e-5)
    # Subtracting each patch's own mean, as the first PCANet did, would make every sum zero.
    assert layer.kernels[0, 0].sum().abs() > 2
    assert not layer.kernels[2].any()


def test_a_pca_map_is_the_largest_absolute_response_over_the_groups():
    layer, maps = PcaLayer(groups=3, count=2, size=3), torch.rand(2, 2, 7, 6)
    layer.kernels.normal_()
    expected = [
        [
            np.max(
                [abs(ndimage.correlate(one, k[n], mode="nearest")) for k in array(layer.kernels)], 0
            )
            for one in image
            for n in range(2)
        ]
        for image in array(maps)
    ]
    assert array(layer(maps)) == pytest.approx(np.array(expected), abs=1e-5)


def test_the_second_layer_reuses_the_clusters_of_the_image():
    pixels = torch.rand(6, 1, 16, 16) * 0.2
    pixels[..., 8:] += 0.7
    net, pixels = PcaNet([2, 3], groups=2, size=3, region=8), pixels.expand(6, 3, 16, 16)
    net.learn(lambda: pixels.split(4), seed=0)
    assert net(pixels).shape == (6, 3 + 2 + 6, 16, 16)
    assert torch.equal(net(pixels)[:, :3], pixels)
    maps = array(net(pixels)[:, 3:5])
    for half in (maps[..., :8], maps[..., 8:]):
        windows = np.lib.stride_tricks.sliding_window_view(half.reshape(-1, 8, 8), (3, 3), (1, 2))
        expected = PCA(3).fit(windows.reshape(-1, 9)).components_
        found = array(net.layers[1].kernels).reshape(2, 3, 9)
        assert np.abs((found * expected).sum(axis=2)).min(axis=1).max() > 0.9999


def test_entropy_counts_bits():
    maps = np.array([np.zeros(512), np.arange(512) % 2, np.arange(512) % 256])
    assert entropy(maps) == pytest.approx([0, 1, 8])


def test_sdensenet_takes_the_image_and_both_layers_maps():
    widths = [
        built("pcanet-sdensenet", layers=n).body[2].units[0][0].num_features for n in range(3)
    ]
    assert widths == [3, 3 + 9, 3 + 9 + 81]
    assert built("pcanet-sdensenet").body[-1].in_features == 93 + 4 * 32
    with pytest.raises(WastebenchError, match="at most kernel"):
        built("pcanet-sdensenet", first_maps=10)


def test_channel_efficient_attention():
    block, maps = shaken(CeAttention(SqueezeExcite(12))), torch.randn(2, 12, 5, 4)
    x = array(maps)[1]

    def mlp(pooled):
        return pointwise(block.mlp[2], pointwise(block.mlp[0], pooled).clip(min=0))

    summed = mlp(x.mean(axis=(1, 2))) + block.max_weight.item() * mlp(x.max(axis=(1, 2)))
    gate = expit(np.correlate(summed, array(block.across_channels), "same"))
    assert array(block(maps))[1] == pytest.approx(x * gate[:, None, None], abs=1e-5)


def test_dp_safm():
    block, maps = shaken(DpSafm(8)), torch.randn(1, 8, 16, 16)
    x = array(maps)[0]
    parts = [x[:2]]
    for at, (step, (depthwise, mix)) in enumerate(zip((2, 4, 8), block.filters, strict=True), 1):
        pooled = (
            x[2 * at : 2 * at + 2].reshape(2, 16 // step, step, 16 // step, step).max(axis=(2, 4))
        )
        filtered = [
            ndimage.correlate(one, kernel[0], mode="constant") + bias
            for one, kernel, bias in zip(
                pooled, array(depthwise.weight), array(depthwise.bias), strict=True
            )
        ]
        parts.append(np.kron(pointwise(mix, np.array(filtered)), np.ones((step, step))))
    mixed = pointwise(block.mix, np.concatenate(parts))
    expected = x + x * mixed * (1 + erf(mixed / math.sqrt(2))) / 2
    assert array(block(maps))[0] == pytest.approx(expected, abs=1e-4)


def test_ce_efficientnet_starts_as_its_pretrained_backbone_and_can_leave_it():
    changed, plain = (
        find_model("ce-efficientnetv2")
        .create(MATERIALS, 0, {"variant": "S", "ce": on, "safm": on})
        .build(True)
        .eval()
        for on in (True, False)
    )
    kinds = [type(module) for module in changed.modules()]
    assert (kinds.count(DpSafm), kinds.count(CeAttention), kinds.count(SqueezeExcite)) == (
        10,
        30,
        0,
    )
    pixels = (
        torch.tensor(np.asarray(drawing("metal", 0).resize((72, 72)))).permute(2, 0, 1)[None] / 128
        - 1
    )
    features = changed.body.forward_features(pixels)
    assert torch.allclose(features, plain.body.forward_features(pixels), atol=1e-3)
    features.sum().backward()
    safm = next(one for one in changed.modules() if isinstance(one, DpSafm))
    attention = next(one for one in changed.modules() if isinstance(one, CeAttention))
    assert safm.mix.weight.grad.any()
    assert attention.max_weight.grad.any()


def test_the_networks_have_their_published_sizes():
    patch = built("patch-cnn", size=224)
    statistics = sum(2 * layer.num_features for layer in patch.batch_norms())
    assert (size_of(patch), size_of(patch) + statistics) == (439_942, 440_966)
    with torch.device("meta"):
        large = built("ce-efficientnetv2", classes=1000, ce=False, safm=False)
    assert round(size_of(large), -5) == 118_500_000


@small_networks()
def test_the_report_shows_a_photos_histogram_and_neighbours(api, cleaned, table, page):
    api.train(cleaned, model="graph-fusion", settings=SMALL_FUSION | {"epochs": 1})
    rows = table(cleaned)
    photo = rows.query("split == 'test'").index[0]
    page.goto(api.report(cleaned, explain=[photo]).html.as_uri())
    captions = page.locator("#workings figcaption small").all_inner_texts()
    assert captions[:2] == [photo, "its commonest colours"]
    assert [caption.split()[0] for caption in captions[2:]] == ["attention"] * 6
    assert page.locator("#workings img").count() == 8

    api.train(cleaned, model="pcanet-sdensenet", epochs=1, settings={"size": 32, "sample": 12})
    page.goto(api.report(cleaned).html.as_uri())
    assert page.locator("#workings").inner_text().count("bits") == 2 * 9 + 2
    with pytest.raises(WastebenchError, match="No photo's path"):
        api.report(cleaned, explain=["absent.jpg"])
