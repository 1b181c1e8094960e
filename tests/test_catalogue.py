"""Each named model's constants mean what textbooks say. The definitions are written here as those give them."""

import inspect

import numpy as np
import pandas as pd
import pytest
from conftest import CASES, search
from numpy import exp, log, sin, sqrt
from scipy import stats

from t4sr import fit_formula, read_table
from t4sr.data.dataset import Dataset
from t4sr.inference.objective import Objective
from t4sr.inference.starts import best_fit
from t4sr.prior.catalogue import BUNDLED, read_catalogue
from t4sr.prior.rates import RATE_LAWS

# The inputs come first, and the constants are the arguments with defaults. TURNED makes each run the other way.
MODELS = {
    "Straight line": lambda x, a=1.5, b=0.7: a + b * x,
    "Direct proportion": lambda x, k=0.7: k * x,
    "Quadratic": lambda x, a=1.5, b=0.7, c=0.2: np.polyval([c, b, a], x),
    "Cubic": lambda x, a=1.5, b=0.7, c=0.2, d=-0.03: np.polyval([d, c, b, a], x),
    "Power law": lambda x, a=1.5, b=0.7: a * x**b,
    "Power law with offset": lambda x, y0=2, a=1.5, b=0.7: y0 + a * x**b,
    "Logarithmic": lambda x, a=1.5, b=0.7: a + b * log(x),
    "Reciprocal with offset": lambda x, a=1.5, b=0.7: a + b / x,
    "Segmented line": lambda x, y0=2, b1=1.5, b2=0.3, x0=4.2: y0 + np.where(x < x0, b1, b2) * (x - x0),
    "Line with a plateau": lambda x, plateau=6, b=1.5, x0=4.2: np.where(x < x0, plateau - b * (x0 - x), plateau),
    "Line after a lag": lambda x, y0=2, b=1.5, x0=4.2: np.where(x < x0, y0, y0 + b * (x - x0)),
    "Quadratic with a plateau": lambda x, plateau=6, c=-0.3, x0=4.2: plateau + c * (x < x0) * (x - x0) ** 2,
    "Exponential after a lag": lambda x, plateau=2, A=5, k=0.6, x0=2.2: plateau + A * np.where(x < x0, 1, exp(k * (x0 - x))),
    "Line between a lag and a plateau": lambda x, y0=2, b=1.5, x0=2.2, duration=3: np.interp(x, [x0, x0 + duration], [y0, y0 + b * duration]),
    "Plane": lambda u, v, a=1.5, b1=0.7, b2=0.2: a + b1 * u + b2 * v,
    "Two-variable power law": lambda u, v, k=1.5, a=0.7, b=0.2: k * u**a * v**b,
    "Exponential decay": lambda t, A=5, k=0.4: A * exp(-k * t),
    "Exponential decay with baseline": lambda t, y0=2, A=5, k=0.4: y0 + A * exp(-k * t),
    "Exponential rise to maximum": lambda t, A=5, k=0.4: A * stats.expon.cdf(t, scale=1 / k),
    "Biexponential decay": lambda t, A1=5, k1=2, A2=3, k2=0.2: A1 * exp(-k1 * t) + A2 * exp(-k2 * t),
    "Biexponential decay with baseline": lambda t, y0=1, A1=5, k1=2, A2=3, k2=0.3: y0 + A1 * exp(-k1 * t) + A2 * exp(-k2 * t),
    "Stretched exponential": lambda t, A=5, tau=3, b=0.6: A * stats.weibull_min.sf(t, b, scale=tau),
    "Exponential growth": lambda t, A=5, r=0.4: A * exp(r * t),
    "Logistic growth": lambda t, K=5, r=1.2, t0=4: K * stats.logistic.cdf(t, t0, 1 / r),
    "Gompertz growth": lambda t, A=5, k=0.8, t0=3: A * stats.gumbel_r.cdf(t, t0, 1 / k),
    "Richards growth": lambda t, A=5, nu=0.4, k=0.8, t0=3: A * (1 + nu * exp(-k * (t - t0))) ** (-1 / nu),
    "Chapman-Richards": lambda t, A=5, k=0.5, p=2.5: A * (1 - exp(-k * t)) ** p,
    "Ricker": lambda S, a=5, b=0.4: a * S * exp(-b * S),
    "Michaelis-Menten": lambda S, Vmax=5, Km=1.4: Vmax / (1 + Km / S),
    "Hill equation": lambda S, Vmax=5, K=3, n=2.5: Vmax * S**n / (K**n + S**n),
    "Substrate inhibition": lambda S, Vmax=5, Km=1.4, Ki=4: Vmax * S / (Km + S * (1 + S / Ki)),
    "Competitive inhibition": lambda S, i, Vmax=5, Km=1.4, Ki=4: Vmax / (1 + Km / S * (1 + i / Ki)),
    "Noncompetitive inhibition": lambda S, i, Vmax=5, Km=1.4, Ki=4: Vmax / (1 + i / Ki) / (1 + Km / S),
    "Uncompetitive inhibition": lambda S, i, Vmax=5, Km=1.4, Ki=4: Vmax / (Km / S + 1 + i / Ki),
    "Mixed inhibition": lambda S, i, Vmax=5, Km=1.4, Kic=4, Kiu=9: Vmax / (Km / S * (1 + i / Kic) + 1 + i / Kiu),
    "Ping-pong bi-bi": lambda A, B, Vmax=5, Ka=1.4, Kb=4: Vmax / (1 + Ka / A + Kb / B),
    "Arrhenius": lambda T, A=5, Ea_R=4: A * exp(-Ea_R / T),
    "Modified Arrhenius": lambda T, A=5, n=0.7, Ea_R=4: A * T**n * exp(-Ea_R / T),
    "Eyring": lambda T, A=5, dH_R=4: T * exp(log(A) - dH_R / T),
    "Second-order decay": lambda t, C0=5, k=0.08: 1 / (1 / C0 + k * t),
    "Avrami": lambda t, A=5, k=0.04, n=2.5: A * (1 - exp(-k * t**n)),
    "Four-parameter logistic": lambda x, Bottom=1, Top=9, EC50=3, n=2.5, _way=1: Bottom + (Top - Bottom) / (1 + (EC50 / x) ** (_way * n)),
    "Three-parameter log-logistic": lambda x, Top=9, IC50=3, n=2.5: Top * stats.fisk.sf(x, n, scale=IC50),
    "Five-parameter logistic": lambda x, Bottom=1, Top=9, C=3, n=2.5, s=0.6, _way=1: np.interp(_way * (2 * stats.burr12.cdf(x, n, s, scale=C) - 1), [-1, 1], [Bottom, Top]),
    "Emax model": lambda C, E0=2, Emax=5, EC50=1.4: E0 + Emax / (1 + EC50 / C),
    "Boltzmann sigmoid": lambda x, A1=1, A2=9, x0=4, dx=0.8: A1 + (A2 - A1) * stats.logistic.cdf(x, x0, dx),
    "Probit curve": lambda x, A=5, mu=4, sigma=1.4: A * stats.norm.cdf(x, mu, sigma),
    "One-site total binding": lambda L, Bmax=5, Kd=1.4, NS=0.3: Bmax / (1 + Kd / L) + NS * L,
    "Two-site binding": lambda L, Bmax1=5, Kd1=0.3, Bmax2=7, Kd2=5: Bmax1 / (1 + Kd1 / L) + Bmax2 / (1 + Kd2 / L),
    "Quadratic binding equation": lambda L, A=5, P=3, Kd=0.4: A / P * np.array([min(np.roots([1, -(P + x + Kd), P * x])) for x in L]),
    "Bateman function": lambda t, A=5, ke=0.3, ka=1.7: A * (exp(-ke * t) - exp(-ka * t)),
    "Linear-quadratic survival": lambda D, S0=0.9, a=0.2, b=0.03: S0 * exp(-(a * D + b * D**2)),
    "Gaussian": lambda x, A=5, mu=4, sigma=1.4: A * stats.norm.pdf(x, mu, sigma) / stats.norm.pdf(0, 0, sigma),
    "Gaussian with baseline": lambda x, y0=7, A=5, mu=4, sigma=1.4: y0 + A * exp(-0.5 * ((x - mu) / sigma) ** 2),
    "Lorentzian": lambda x, A=5, x0=4, w=0.8: A * np.pi * w * stats.cauchy.pdf(x, x0, w),
    "Lorentzian with baseline": lambda x, y0=7, A=5, x0=4, w=0.8: y0 + A * w**2 / (w**2 + (x - x0) ** 2),
    "Pseudo-Voigt": lambda x, A=5, eta=0.3, x0=4, w=0.8: A * (eta * w**2 / (w**2 + (x - x0) ** 2) + (1 - eta) * 0.5 ** (((x - x0) / w) ** 2)),
    "Log-normal peak": lambda x, A=5, x0=3, sigma=0.5: A * exp(-0.5 * (log(x / x0) / sigma) ** 2),
    "Exponentially modified Gaussian": lambda x, A=5, mu=3, sigma=0.6, tau=1.4: A * stats.exponnorm.pdf(x, tau / sigma, mu, sigma),
    "Fano resonance": lambda x, A=5, q=1.7, x0=4, w=0.8: A * (q + (x - x0) / w) ** 2 / (1 + ((x - x0) / w) ** 2),
    "Sine wave": lambda t, A=5, omega=1.7, phi=0.6: A * sin(omega * t + phi),
    "Sine wave with offset": lambda t, y0=2, A=5, omega=1.7, phi=0.6: y0 + A * sin(omega * t + phi),
    "Damped sine wave": lambda t, A=5, k=0.2, omega=1.7, phi=0.6: A * exp(-k * t) * sin(omega * t + phi),
    "Damped sine wave with offset": lambda t, y0=2, A=5, k=0.2, omega=1.7, phi=0.6: y0 + A * exp(-k * t) * sin(omega * t + phi),
    "Driven oscillator resonance": lambda w, A=5, omega0=4, g=0.8: abs(A / (omega0**2 - w**2 + 1j * g * w)),
    "BET isotherm": lambda p, qm=5, C=20, K=0.08: qm * C * K * p / ((1 - K * p) * (1 - K * p + C * K * p)),
    "Toth isotherm": lambda p, qm=5, K=0.8, n=0.6: qm * p / (K**-n + p**n) ** (1 / n),
    "Redlich-Peterson isotherm": lambda C, K=5, a=1.7, g=0.8: K * C / (1 + a * C**g),
    "Carreau": lambda g, eta_inf=0.5, eta0=9, lam=1.4, n=0.4: eta_inf + (eta0 - eta_inf) / (1 + (lam * g) ** 2) ** ((1 - n) / 2),
    "Casson": lambda g, tau0=5, eta=0.8: tau0 + 2 * sqrt(tau0 * eta * g) + eta * g,
    "Vogel-Fulcher-Tammann": lambda T, A=5, B=0.4, T0=0.1: exp(log(A) + B / (T - T0)),
    "Ramberg-Osgood": lambda s, E=20, K=11, n=0.2: s / E + (s / K) ** (1 / n),
    "Hall-Petch": lambda d, sigma0=5, k=1.4: sigma0 + k * d**-0.5,
    "Antoine equation": lambda T, A=2, B=9, C=5: 10 ** (A - B / (C + T)),
    "Ideal gas law": lambda n, T, V, R=8.314: n * R * T / V,
    "Van der Waals equation": lambda T, V, R=8.314, a=3.6, b=0.04: R * T / (V - b) - a / V**2,
    "Lennard-Jones potential": lambda r, eps=1.7, sigma=0.29: 4 * eps * (sigma / r) ** 6 * ((sigma / r) ** 6 - 1),
    "Morse potential": lambda r, V0=-4, De=5, a=0.6, r0=1.4: V0 + De * np.expm1(-a * (r - r0)) ** 2,
    "Inverse-square law": lambda r, k=5: k * r**-2,
    "Planck's law": lambda lam, T, c1=5, c2=14: c1 * lam**-5 / np.expm1(c2 / (lam * T)),
    "Shockley diode equation": lambda V, Is=0.3, nVt=2.6: Is * np.expm1(V / nVt),
    "First-order low-pass response": lambda f, A=5, fc=1.4: abs(A / (1 + 1j * f / fc)),
    "Three-variable power law": lambda u, v, w, k=1.5, a=0.7, b=0.2, c=-0.4: k * u**a * v**b * w**c,
    "Inverse proportion": lambda x, k=5: k * x**-1.0,
    "Power law with exponential cutoff": lambda x, a=5, b=0.7, c=0.4: a * exp(b * log(x) - c * x),
    "Exponential growth with baseline": lambda t, y0=2, A=5, r=0.4: y0 + A * exp(r * t),
    "Exponential rise on a line": lambda t, y0=2, v=0.3, A=5, k=1.4: y0 + v * t - A * np.expm1(-k * t),
    "Triexponential decay": lambda t, A1=9, k1=3, A2=5, k2=0.7, A3=2, k3=0.1: A1 * exp(-k1 * t) + A2 * exp(-k2 * t) + A3 * exp(-k3 * t),
    "Logistic decay": lambda t, A=5, k=1.2, t50=4: A * stats.logistic.sf(t, t50, 1 / k),
    "Power-law decay": lambda t, C0=5, beta=1.4, alpha=1.7: C0 * stats.lomax.sf(t, alpha, scale=beta),
    "Multi-target survival": lambda D, S0=0.9, D0=1.4, n=3.5: S0 * stats.exponweib.sf(D, n, 1, scale=D0),
    "Gompertz growth with baseline": lambda t, y0=2, A=5, k=0.8, t0=3: y0 + A * stats.gumbel_r.cdf(t, t0, 1 / k),
    "Baranyi growth": lambda t, y0=2, mu=1.5, lag=2, rise=6: y0 + mu * (a := t + log(exp(-mu * t) + exp(-mu * lag) - exp(-mu * (t + lag))) / mu) - log(1 + np.expm1(mu * a) / exp(rise)),
    "Von Bertalanffy length": lambda t, Linf=5, k=0.4, t0=-0.6: -Linf * np.expm1(-k * (t - t0)),
    "Von Bertalanffy weight": lambda t, Winf=5, k=0.4, t0=-0.6: -Winf * np.expm1(-k * (t - t0)) ** 3,
    "Korf growth": lambda t, A=5, b=2.5, c=0.8: A * stats.invweibull.cdf(t, c, scale=b ** (1 / c)),
    "Expolinear growth": lambda t, c=2, r=0.9, lag=4: c / r * np.logaddexp(0, r * (t - lag)),
    "Holliday yield-density": lambda x, a=1.5, b=0.7, c=0.2: 1 / np.polyval([c, b, a], x),
    "Holling type III": lambda N, Vmax=5, K=2.5: Vmax / (1 + (K / N) ** 2),
    "Jassby-Platt light curve": lambda i, Pmax=5, alpha=1.7: Pmax * np.tanh(alpha * i / Pmax),
    "Sequential bi-bi": lambda A, B, Vmax=5, Kia=0.8, Ka=1.4, Kb=4: Vmax / (1 + Ka / A + Kb / B * (1 + Kia / A)),
    "Independent-site bi-bi": lambda A, B, Vmax=5, Ka=1.4, Kb=4: Vmax / (1 + Ka / A) / (1 + Kb / B),
    "Bell-shaped pH profile": lambda pH, Vmax=5, pKa=3, pKb=7: Vmax / (1 + 10.0**-pH / 10.0**-pKa + 10.0**-pKb / 10.0**-pH),
    "Elovich": lambda t, a=5, b=0.7: np.log1p(a * b * t) / b,
    "First-order decay with an Arrhenius rate": lambda t, T, C0=5, A=0.8, Ea_R=2: C0 * exp(-t * (A * exp(-Ea_R / T))),
    "Langmuir-Hinshelwood": lambda A, B, k=5, Ka=0.4, Kb=0.9: k * (A / (1 + Ka * A + Kb * B)) * (B / (1 + Ka * A + Kb * B)),
    "Eley-Rideal": lambda A, B, k=5, Ka=0.4: k * B / (Ka + 1 / A),
    "Four-parameter Weibull": lambda x, End=1, Start=9, e0=3, n=1.7: End + (Start - End) * stats.weibull_min.sf(x, n, scale=e0),
    "Brain-Cousens hormesis": lambda x, Top=5, f=2, e0=2.5, n=3: (Top + f * x) * stats.fisk.sf(x, n, scale=e0),
    "Brain-Cousens hormesis with a floor": lambda x, Bottom=1, Top=5, f=2, e0=2.5, n=3: Bottom + (Top - Bottom + f * x) * stats.fisk.sf(x, n, scale=e0),
    "Bateman function with a lag": lambda t, A=5, ke=0.3, ka=1.7, lag=0.2: A * (exp(ke * (lag - t)) - exp(ka * (lag - t))),
    "Oral dose in one compartment": lambda t, D, ka=1.7, CL=0.9, ke=0.3: D / (CL / ke) * ka / (ka - ke) * (exp(-ke * t) - exp(-ka * t)),
    "Bolus dose in one compartment": lambda t, D, V=3, k=0.3: D * exp(-k * t) / V,
    "Oral dose in two compartments": lambda t, A=9, alpha=0.9, B=3, beta=0.1, ka=3: A * (exp(-alpha * t) - exp(-ka * t)) + B * (exp(-beta * t) - exp(-ka * t)),
    "Krieger-Dougherty": lambda x, y0=2, xc=12, b=1.7: y0 / (1 - x / xc) ** b,
    "Swift hardening": lambda eps, K=5, eps0=0.4, n=0.3: K * (eps0 + eps) ** n,
    "Mooney-Rivlin tension": lambda lam, C1=1.5, C2=0.4: (2 * C1 + 2 * C2 / lam) * (lam - lam**-2),
    "Maier-Kelley heat capacity": lambda T, a=5, b=0.7, c=-0.2: a + b * T + c * T**-2,
    "Einstein heat capacity": lambda T, C=25, theta=4: C * (theta / (2 * T) / np.sinh(theta / (2 * T))) ** 2,
    "Low-temperature heat capacity": lambda T, gamma=0.7, beta=0.05: T * (gamma + beta * T**2),
    "Andrade equation": lambda T, A=5, B=0.8: exp(log(A) + B / T),
    "Cauchy dispersion": lambda lam, A=1.5, B=0.04, C=0.002: np.polyval([C, B, A], lam**-2),
}  # fmt: skip
TURNED = {
    "Straight line": {"b": -0.7},
    "Direct proportion": {"k": -0.7},
    "Power law": {"b": -0.7},
    "Power law with offset": {"b": -0.7},
    "Logarithmic": {"b": -0.7},
    "Reciprocal with offset": {"b": -0.7},
    "Segmented line": {"b1": -1.5, "b2": -0.3},
    "Exponential decay with baseline": {"A": -5},
    "Biexponential decay with baseline": {"A1": -5, "A2": -3},
    "Four-parameter logistic": {"_way": -1},
    "Five-parameter logistic": {"_way": -1},
    "Emax model": {"Emax": -5},
    "Boltzmann sigmoid": {"A1": 9, "A2": 1},
    "Gaussian with baseline": {"A": -5},
    "Lorentzian with baseline": {"A": -5},
    "Fano resonance": {"q": -1.7},
    "Carreau": {"n": 1.6},
}
RATES = {
    "First-order decay": lambda C, k=0.4: -k * C,
    "First-order approach to a steady level": lambda y, k=0.4, y_inf=5: -k * (y - y_inf),
    "Second-order approach to a steady level": lambda q, k=0.4, q_eq=12: k * (q_eq - q) ** 2,
    "First-order lag behind an input": lambda y, u, k=0.4: -k * (y - u),
    "First-order formation and loss": lambda B, A, k1=0.4, k2=0.15: k1 * A - k2 * B,
    "Second-order decay": lambda C, k=0.4: -k * C * C,
    "Decay of order n": lambda C, k=0.4, n=1.5: -k * C**n,
    "Mass-action loss": lambda A, B, k=0.4: -k * A * B,
    "First-order decay with an Arrhenius rate": lambda C, T, A=5, Ta=4: -C * A * exp(-Ta / T),
    "Langmuir binding kinetics": lambda R, C, kon=0.4, Rmax=12, koff=0.7: kon * C * Rmax - (kon * C + koff) * R,
    "Mass-action formation with first-order loss": lambda C, A, B, kon=0.4, koff=0.7: kon * A * B - koff * C,
    "Mass-action loss with first-order return": lambda A, B, C, kon=0.4, koff=0.7: koff * C - kon * A * B,
    "Michaelis-Menten depletion": lambda C, Vmax=5, Km=1.4: -Vmax / (1 + Km / C),
    "Parallel first-order and saturable loss": lambda C, k=0.4, Vmax=5, Km=1.4: -C * (k + Vmax / (Km + C)),
    "Hill activation with first-order loss": lambda y, u, beta=5, n=2.5, K=3, gamma=0.4: beta / (1 + (K / u) ** n) - gamma * y,
    "Hill repression with first-order loss": lambda y, u, beta=5, n=2.5, K=3, gamma=0.4: beta * K**n / (K**n + u**n) - gamma * y,
    "Turnover with saturable stimulation of production": lambda R, C, kin=2, Smax=5, SC50=1.4, kout=0.4: kin + kin * Smax / (1 + SC50 / C) - kout * R,
    "Exponential growth": lambda N, r=0.4: r * N,
    "Logistic growth": lambda N, r=0.4, K=7: r * N * (K - N) / K,
    "Gompertz growth": lambda N, r=0.4, K=7: -r * N * log(N / K),
    "Richards growth": lambda N, r=0.4, K=7, theta=2.5: r * N * (1 - (N / K) ** theta),
    "Power-law growth": lambda N, r=0.4, p=0.7: r * N**p,
    "Von Bertalanffy growth": lambda W, a=1.4, b=0.7: a * np.cbrt(W * W) - b * W,
    "Bass diffusion": lambda N, p=0.03, q=0.4, M=11: p * M + (q - p) * N - q * N * N / M,
    "Growth with an Allee threshold": lambda N, r=0.4, A=2, K=7: -r * N * (1 - N / A) * (1 - N / K),
    "Monod growth": lambda N, S, mu_max=0.4, Ks=1.4: N * mu_max / (1 + Ks / S),
    "Mass-action growth with first-order loss": lambda i, S, beta=0.4, gamma=0.7: i * (beta * S - gamma),
    "Exponential growth with mass-action loss": lambda N, P, r=0.4, a=0.15: N * (r - a * P),
    "Logistic growth with mass-action loss": lambda N, P, r=0.4, K=7, a=0.15: N * (r - r * N / K - a * P),
    "Logistic growth with saturable loss": lambda N, P, r=0.9, K=7, a=0.6, h=0.8: r * N * (1 - N / K) - P / (1 / (a * N) + h),
    "Fourth-power approach to a steady level": lambda T, k=0.01, Ta=3: k * (Ta**4 - T**4),
    "First-order response to an input": lambda y, u, K=1.7, y0=3, tau=2.2: -(y - y0) / tau + K / tau * u,
    "Square-root decay": lambda h, k=0.4: -k * h**0.5,
    "Constant drive with quadratic loss": lambda v, g=9.8, k=0.15: g - k * v * v,
    "Linear restoring term with linear damping": lambda v, s, c=0.4, k=1.7: -(k * s + c * v),
    "Sine restoring term with linear damping": lambda w, angle, c=0.4, k=1.7: -(k * sin(angle) + c * w),
}  # fmt: skip
DEFINED = [(entry, MODELS, {}) for entry in read_catalogue(BUNDLED)]
DEFINED += [(entry, MODELS, TURNED[entry.model.title]) for entry, *_ in DEFINED if entry.model.title in TURNED]
DEFINED += [(entry, RATES, {}) for entry in read_catalogue(RATE_LAWS)]


@pytest.mark.parametrize(("entry", "definitions", "changes"), DEFINED, ids=[own[0].model.title for own in DEFINED])
def test_an_entry_gives_back_the_constants_of_its_definition(entry, definitions, changes, rng):
    define, inputs = definitions[entry.model.title], rng.permuted([np.geomspace(0.3, 10, 80)] * entry.width, axis=1)
    truth = {
        name: own.default for name, own in list(inspect.signature(define).parameters.items())[entry.width :]
    } | changes
    with np.errstate(all="ignore"):
        objective = Objective(Dataset.of(inputs.T, define(*inputs, **truth)), rng)
        model = best_fit(entry.model, objective, rng).with_names_in_order()
    truth.pop("_way", None)
    assert dict(zip(model.names, model.values, strict=True)) == pytest.approx(truth, 1e-3)


def test_the_top_of_a_rising_curve_is_its_top():
    table = read_table(CASES / "rising_4pl.csv")
    law = search(table).law
    assert law.constants.loc[["Bottom", "Top"], "value"].tolist() == pytest.approx([10, 95], abs=2)
    shown = fit_formula(law._equations("named")[0].text(), table, fixed=dict(law.constants["value"]))
    np.testing.assert_allclose(shown.predict(table), law.predict(table))


def test_top_and_bottom_by_group(rng):
    x = np.tile(np.geomspace(0.01, 100, 14), 3)
    y = 10 + 85 / (1 + (np.repeat([0.3, 1, 4], 14) / x) ** 1.6) + rng.standard_normal(42)
    law = search(pd.DataFrame({"dose": x}), y, groups=np.repeat(list("abc"), 14), work_limit=2).law
    assert law.constants.loc[["Bottom", "Top"], "value"].tolist() == pytest.approx([10, 95], abs=2)


def test_a_second_order_rate_constant():
    assert search(read_table(CASES / "second_order.csv")).law.constants.loc["k", "value"] == pytest.approx(0.04, 0.03)


def own_catalogue(tmp_path, text):
    (tmp_path / "own.yaml").write_text(text)
    return read_catalogue(tmp_path / "own.yaml")


def test_x1_is_a_constant_where_it_is_no_input(tmp_path):
    assert own_catalogue(tmp_path, "Edge: {formula: A*(x - x1)*(x - x0), inputs: x}")[0].model.names == (
        "A",
        "x1",
        "x0",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A: {formula: a*x, inputs: x}\nA: {formula: b*x**2, inputs: x}", "'A' is there twice"),
        ("A: {formula: a*x, inputs: x, formula: b*x**2}", "'formula' is there twice"),
        ("[" * 100_000, "cannot read the catalogue"),
        ("A: {formula: a*x + b, inputs: x, order: a < c}", "order needs"),
    ],
    ids=["entry", "key", "nesting", "order"],
)
def test_a_faulty_catalogue_is_refused(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        own_catalogue(tmp_path, text)
