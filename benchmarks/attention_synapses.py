"""The attention loop's own neurons, with every connection as an explicit Brian2 synapse."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from visuomotor.circuits.attention.connections import VISUAL_SHARES
from visuomotor.circuits.attention.model import AttentionLoop
from visuomotor.circuits.blueprint import Code, Neurons, Synapses


def band(size, side, sd, stride=1, normalised=True):
    """One axis of a Gaussian, as targets × sources."""
    taps = np.exp(-0.5 * ((np.arange(side) - (side - 1) / 2) / sd) ** 2)
    offsets = np.arange(side) - (side - stride) // 2
    return sparse.diags(taps / (taps.sum() if normalised else 1), offsets, (size, size)).tocsr()[::stride]


def kron(*factors):
    product = sparse.coo_matrix([[1.0]])
    for factor in factors:
        product = sparse.kron(product, factor, "coo")
    return product


# Brian2 sums into one variable from one projection, so sums of several get a variable each.
EXTRA = {
    "hva_input": ("feedback : 1\nrivalry : 1\nvbar : 1\nD : 1", "feedback = 0"),
    "hva_pooling": ("powers : 1\nnearby : 1", "nearby = 0"),
    "fef_visual": ("", "max_h = 0"),
    "fef": ("around : 1", ""),
}
COMBINED = {
    "hva_input": "A = 1 + spatial_gain * vbar + feedback\n"
    "S = feature_suppression * rivalry + spatial_suppression * D*D*D",
    "hva_pooling": "Q = sqrt(sqrt(powers))",
}
WHOLE_MAP = ("top_around", "top_vbar", "top_M", "all_v", "all_d")


class ExplicitLoop(AttentionLoop):
    """One copy, without the read-out of the saccade."""

    def blueprint(self):
        plain, parts = super().blueprint(), []
        for group in plain.of_kind(Neurons):
            more, reset = EXTRA.get(group.name, ("", ""))
            code = [replace(each, order=20) for each in group.regularly]
            code += [Code(reset, order=-1)] if reset else []
            code += [Code(COMBINED[group.name], order=30)] if group.name in COMBINED else []
            parts.append(replace(group, equations=f"{group.equations}\n{more}", regularly=tuple(code)))
        declared, reset = ("\n".join(f"{name} {end}" for name in WHOLE_MAP) for end in (": 1", "= 0"))
        parts.append(Neurons("whole", 1, declared, regularly=(Code(reset, order=-1),)))
        for order, (name, (source, target, text, _)) in enumerate(self.projections().items()):
            order += 20 * (name == "mixture")
            if "(summed)" in text:
                slot = {f"summed_variable_{line.split()[0]}": ("start", order) for line in text.splitlines()}
                parts.append(Synapses(name, source, target, f"w : 1 (constant)\n{text}", schedule=slot))
            else:
                parts.append(
                    Synapses(name, source, target, "w : 1 (constant)", regularly=(Code(text, order=order),))
                )
        return replace(plain, parts=tuple(parts))

    def projections(self):
        """In the order in which they run: source, target, text, and weights as targets × sources."""
        features, rows, columns = self.shape("hva_input")
        each, every, places = sparse.eye(features), np.ones((features, 1)), sparse.eye(rows * columns)
        lateral = kron(band(rows, 9, 1.5), band(columns, 9, 1.5))
        pool = kron(each, band(rows, 6, 5 / 3, 2), band(columns, 6, 5 / 3, 2))
        near = kron(*(band(side // 2, 3, 0.83, normalised=False) for side in (rows, columns)))
        served = kron(sparse.eye(rows // 2), [[1], [1]], sparse.eye(columns // 2), [[1], [1]])
        whole = np.ones((1, rows * columns))

        def largest(variable, of):
            return f"{variable}_post = clip({of}, {variable}_post, inf)"

        return {
            "mean": (
                "fef_visuomovement",
                "fef",
                "vbar_post = w * z_pre : 1 (summed)",
                kron(np.full((1, 6), 1 / 6), places),
            ),
            "seen": ("fef_visual", "fef", "X_post = w * v_pre : 1 (summed)", lateral),
            "held": ("fef_delay", "fef", "M_post = w * d_pre : 1 (summed)", lateral),
            "surround": ("fef", "fef", "around_post = w * vbar_pre : 1 (summed)", lateral),
            "peaks": (
                "fef",
                "whole",
                "\n".join(largest(f"top_{x}", f"{x}_pre") for x in ("around", "vbar", "M")),
                whole,
            ),
            "total_v": ("fef_visual", "whole", "all_v_post = v_pre : 1 (summed)", whole),
            "total_d": ("fef_delay", "whole", "all_d_post = d_pre : 1 (summed)", whole),
            "broadcast": (
                "whole",
                "fef",
                "D_post = top_around_pre - around_post\nmax_vbar_post = top_vbar_pre\n"
                "max_M_post = top_M_pre\nsum_v_post = all_v_pre\nsum_d_post = all_d_pre",
                whole.T,
            ),
            "pooling": (
                "hva_input",
                "hva_pooling",
                "powers_post = w * r_pre * r_pre * r_pre * r_pre : 1 (summed)",
                pool,
            ),
            "strongest": ("hva_pooling", "fef_visual", largest("max_h", "h_pre"), kron(every.T, served)),
            "neighbours": ("hva_pooling", "hva_pooling", largest("nearby", "h_pre"), kron(each, near)),
            "feeding_back": (
                "hva_pooling",
                "hva_input",
                largest("feedback", "w * h_pre"),
                kron(each, served @ near),
            ),
            "rivals": (
                "hva_pooling",
                "hva_input",
                "rivalry_post = w * nearby_pre * nearby_pre * nearby_pre : 1 (summed)",
                kron(self.layout.rivals, served),
            ),
            "attending": ("fef", "hva_input", "vbar_post = vbar_pre\nD_post = D_pre", kron(every, places)),
            "moving": (
                "fef_movement",
                "fef_visuomovement",
                "mixture_post = (1 - w) * m_pre",
                kron(VISUAL_SHARES[:, None] + 1e-12, places),
            ),
            "mixture": (
                "fef",
                "fef_visuomovement",
                "mixture_post += w * U_pre",
                kron(VISUAL_SHARES[:, None], places),
            ),
        }

    def initial_state(self):
        state = super().initial_state()
        for name, (*_, weights) in self.projections().items():
            weights = sparse.csc_matrix(weights)
            weights.eliminate_zeros()
            weights = weights.tocoo()
            state |= {f"{name}.i": weights.col, f"{name}.j": weights.row, f"{name}.w": weights.data}
        return state
