"""The paper's literal kernel forms. The product's primal ones are timed and tested against them."""

import numpy as np
from numpy.typing import NDArray

from projects.columns import Floats


def common_knowledge_dual(
    K: Floats, y: Floats, labels: NDArray[np.intp], gamma: float, eta: float, lam: float
) -> Floats:
    """α + β of equation 9, so that w0 = Σ(α + β)φ(x) (equation 11)."""
    A = (labels[:, None] == np.unique(labels)).astype(float)
    n, S = A.shape
    alpha, beta, b = slice(n), slice(n, 2 * n), slice(2 * n, 2 * n + S)
    system = np.zeros((2 * n + S + 1, 2 * n + S + 1))
    system[alpha, alpha] = K + S / lam * K * (A @ A.T) + np.eye(n) / gamma
    system[alpha, beta] = system[beta, alpha] = K
    system[beta, beta] = K + np.eye(n) / eta
    system[alpha, b], system[b, alpha] = A, A.T
    system[beta, -1] = system[-1, beta] = 1
    solution = np.linalg.solve(system, np.concatenate([y, y, np.zeros(S + 1)]))
    return solution[alpha] + solution[beta]


def ls_svr(K: Floats, y: Floats, C: float | Floats) -> tuple[Floats, float]:
    """α and b of an LS-SVR (equation 5). `C` is one penalty, or one for each row."""
    ones = np.ones((len(y), 1))
    system = np.block([[K + np.diag(ones[:, 0] / C), ones], [ones.T, np.zeros((1, 1))]])
    solution = np.linalg.solve(system, np.append(y, 0))
    return solution[:-1], solution[-1]
