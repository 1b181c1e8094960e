# Named models from textbooks and curve-fitting programs, compiled by a language model.
# docs/models.md has the format.

# General curve fitting
Straight line:
  field: general curve fitting
  formula: a + b*x
  inputs: x
  use: common
  also: linear regression, zero-order kinetics, Bingham plastic

Direct proportion:
  field: general curve fitting
  formula: k*x
  inputs: x
  use: common
  also: line through the origin, Hooke's law, Ohm's law, Beer-Lambert law, Henry's law

Quadratic:
  field: general curve fitting
  formula: a + b*x + c*x**2
  inputs: x
  use: common
  also: parabola, second-order polynomial

Cubic:
  field: general curve fitting
  formula: a + b*x + c*x**2 + d*x**3
  inputs: x
  use: usual
  also: third-order polynomial

Power law:
  field: general curve fitting
  formula: a*x**b
  inputs: x
  use: common
  also: allometric equation, Freundlich isotherm, Ostwald-de Waele, Hollomon equation

Power law with offset:
  field: general curve fitting
  formula: y0 + a*x**b
  inputs: x
  use: usual
  also: Herschel-Bulkley, Ludwik equation

Logarithmic:
  field: general curve fitting
  formula: a + b*log(x)
  inputs: x
  use: common
  also: semilog line, Temkin isotherm, Tafel equation, Nernst equation

Reciprocal with offset:
  field: general curve fitting
  formula: a + b/x
  inputs: x
  use: usual
  also: inverse first-order polynomial, Lineweaver-Burk line

Segmented line:
  field: general curve fitting
  formula: y0 + b1*min(x - x0, 0) + b2*max(x - x0, 0)
  inputs: x
  use: rare
  also: broken stick, segmental linear regression, two-piece linear

Plane:
  field: general curve fitting
  formula: a + b1*x1 + b2*x2
  inputs: x1 x2
  use: common
  also: multiple linear regression

Two-variable power law:
  field: general curve fitting
  formula: k*x1**a*x2**b
  inputs: x1 x2
  use: usual
  also: Cobb-Douglas, power-law rate equation

# Decay and relaxation
Exponential decay:
  field: decay and relaxation
  formula: A*exp(-k*t)
  inputs: t
  positive: k
  use: common
  also: first-order kinetics, radioactive decay, one-compartment bolus, Maxwell stress relaxation

Exponential decay with baseline:
  field: decay and relaxation
  formula: y0 + A*exp(-k*t)
  inputs: t
  positive: k
  use: common
  also: one-phase decay, asymptotic regression, Newton's law of cooling, von Bertalanffy growth, Mitscherlich, inversion recovery

Exponential rise to maximum:
  field: decay and relaxation
  formula: A*(1 - exp(-k*t))
  inputs: t
  positive: k
  use: common
  also: one-phase association, pseudo-first-order uptake, Box-Lucas, Kelvin-Voigt creep

Biexponential decay:
  field: decay and relaxation
  formula: A1*exp(-k1*t) + A2*exp(-k2*t)
  inputs: t
  positive: A1 k1 A2 k2
  order: k2 A2 < k1 A1
  use: common
  also: double exponential, two-compartment bolus

Biexponential decay with baseline:
  field: decay and relaxation
  formula: y0 + A1*exp(-k1*t) + A2*exp(-k2*t)
  inputs: t
  positive: k1 k2
  order: k2 A2 < k1 A1
  use: usual
  also: two-phase decay

Stretched exponential:
  field: decay and relaxation
  formula: A*exp(-(t/tau)**b)
  inputs: t
  positive: tau b
  use: usual
  also: Kohlrausch-Williams-Watts, Weibull survival

# Growth and ecology
Exponential growth:
  field: growth and ecology
  formula: A*exp(r*t)
  inputs: t
  positive: r
  use: common
  also: Malthusian growth, Gompertz law of mortality

Logistic growth:
  field: growth and ecology
  formula: K/(1 + exp(-r*(t - t0)))
  inputs: t
  positive: K r
  use: common
  also: Verhulst, three-parameter logistic, autocatalytic growth

Gompertz growth:
  field: growth and ecology
  formula: A*exp(-exp(-k*(t - t0)))
  inputs: t
  positive: A k
  use: usual
  also: Zwietering modified Gompertz

Richards growth:
  field: growth and ecology
  formula: A/(1 + nu*exp(-k*(t - t0)))**(1/nu)
  inputs: t
  positive: A nu k
  use: rare
  also: generalised logistic

Chapman-Richards:
  field: growth and ecology
  formula: A*(1 - exp(-k*t))**p
  inputs: t
  positive: A k p
  use: rare
  also: Bertalanffy-Richards

Ricker:
  field: growth and ecology
  formula: a*S*exp(-b*S)
  inputs: S
  positive: a b
  use: rare
  also: Steele light curve, alpha function

# Enzyme kinetics
Michaelis-Menten:
  field: enzyme kinetics
  formula: Vmax*S/(Km + S)
  inputs: S
  positive: Vmax Km
  use: common
  also: Langmuir, Monod, one-site binding, Holling type II, Beverton-Holt, pseudo-second-order uptake

Hill equation:
  field: enzyme kinetics
  formula: Vmax*(S/K)**n/(1 + (S/K)**n)
  inputs: S
  positive: Vmax K n
  use: common
  also: allosteric sigmoidal, Sips isotherm, Langmuir-Freundlich, Naka-Rushton

Substrate inhibition:
  field: enzyme kinetics
  formula: Vmax*S/(Km + S + S**2/Ki)
  inputs: S
  positive: Vmax Km Ki
  use: usual
  also: Haldane, Andrews

Competitive inhibition:
  field: enzyme kinetics
  formula: Vmax*S/(Km*(1 + I/Ki) + S)
  inputs: S I
  positive: Vmax Km Ki
  use: usual
  also: competitive Langmuir, Gaddum equation

Noncompetitive inhibition:
  field: enzyme kinetics
  formula: Vmax*S/((Km + S)*(1 + I/Ki))
  inputs: S I
  positive: Vmax Km Ki
  use: rare

Uncompetitive inhibition:
  field: enzyme kinetics
  formula: Vmax*S/(Km + S*(1 + I/Ki))
  inputs: S I
  positive: Vmax Km Ki
  use: rare

Mixed inhibition:
  field: enzyme kinetics
  formula: Vmax*S/(Km*(1 + I/Kic) + S*(1 + I/Kiu))
  inputs: S I
  positive: Vmax Km Kic Kiu
  use: rare

Ping-pong bi-bi:
  field: enzyme kinetics
  formula: Vmax*A*B/(Kb*A + Ka*B + A*B)
  inputs: A B
  positive: Vmax Ka Kb
  use: rare
  also: double-displacement mechanism

# Chemical kinetics
Arrhenius:
  field: chemical kinetics
  formula: A*exp(-Ea_R/T)
  inputs: T
  positive: A Ea_R
  use: common
  also: integrated Clausius-Clapeyron, Boltzmann factor

Modified Arrhenius:
  field: chemical kinetics
  formula: A*T**n*exp(-Ea_R/T)
  inputs: T
  positive: A
  use: rare
  also: Kooij equation

Eyring:
  field: chemical kinetics
  formula: A*T*exp(-dH_R/T)
  inputs: T
  positive: A dH_R
  use: rare
  also: Eyring-Polanyi

Second-order decay:
  field: chemical kinetics
  formula: C0/(1 + k*C0*t)
  inputs: t
  positive: C0 k
  use: usual
  also: hyperbolic decay, Stern-Volmer quenching, harmonic decline

Avrami:
  field: chemical kinetics
  formula: A*(1 - exp(-k*t**n))
  inputs: t
  positive: A k n
  use: usual
  also: Johnson-Mehl-Avrami-Kolmogorov, cumulative Weibull, Rosin-Rammler

# Pharmacology and pharmacokinetics
Four-parameter logistic:
  field: pharmacology and pharmacokinetics
  formula: Bottom + (Top - Bottom)/(1 + (x/EC50)**n)
  inputs: x
  positive: EC50 n
  order: Bottom < Top
  use: common
  also: 4PL, variable-slope dose-response, sigmoid Emax, four-parameter log-logistic, Morgan-Mercer-Flodin, Cross viscosity

Three-parameter log-logistic:
  field: pharmacology and pharmacokinetics
  formula: Top/(1 + (x/IC50)**n)
  inputs: x
  positive: Top IC50 n
  use: usual
  also: inhibitory Hill equation, median-effect equation

Five-parameter logistic:
  field: pharmacology and pharmacokinetics
  formula: Bottom + (Top - Bottom)/(1 + (x/C)**n)**s
  inputs: x
  positive: C s
  order: Bottom < Top
  use: rare
  also: 5PL, asymmetric dose-response

Emax model:
  field: pharmacology and pharmacokinetics
  formula: E0 + Emax*C/(EC50 + C)
  inputs: C
  positive: EC50
  use: usual
  also: three-parameter dose-response, hyperbola with baseline

Boltzmann sigmoid:
  field: pharmacology and pharmacokinetics
  formula: A2 + (A1 - A2)/(1 + exp((x - x0)/dx))
  inputs: x
  positive: dx
  use: common
  also: logistic with baseline, dose-response against log dose, hyperbolic tangent step, sigmoidal pH titration

Probit curve:
  field: pharmacology and pharmacokinetics
  formula: A*(1 + erf((x - mu)/(sqrt(2)*sigma)))/2
  inputs: x
  positive: A sigma
  use: rare
  also: cumulative Gaussian

One-site total binding:
  field: pharmacology and pharmacokinetics
  formula: Bmax*L/(Kd + L) + NS*L
  inputs: L
  positive: Bmax Kd NS
  use: rare
  also: dual-mode sorption, saturable plus linear uptake

Two-site binding:
  field: pharmacology and pharmacokinetics
  formula: Bmax1*L/(Kd1 + L) + Bmax2*L/(Kd2 + L)
  inputs: L
  positive: Bmax1 Kd1 Bmax2 Kd2
  order: Kd1 Bmax1 < Kd2 Bmax2
  use: rare
  also: dual-site Langmuir, double rectangular hyperbola

Quadratic binding equation:
  field: pharmacology and pharmacokinetics
  formula: A*(P + L + Kd - sqrt((P + L + Kd)**2 - 4*P*L))/(2*P)
  inputs: L
  positive: P Kd
  use: rare
  also: tight binding, ligand depletion, non-rectangular hyperbola

Bateman function:
  field: pharmacology and pharmacokinetics
  formula: A*(exp(-ke*t) - exp(-ka*t))
  inputs: t
  positive: A ke ka
  use: usual
  also: one-compartment first-order absorption, consecutive first-order reactions

Linear-quadratic survival:
  field: pharmacology and pharmacokinetics
  formula: S0*exp(-a*D - b*D**2)
  inputs: D
  positive: S0 a b
  use: rare

# Spectroscopy and peaks
Gaussian:
  field: spectroscopy and peaks
  formula: A*exp(-(x - mu)**2/(2*sigma**2))
  inputs: x
  positive: A sigma
  use: common
  also: normal distribution, bell curve

Gaussian with baseline:
  field: spectroscopy and peaks
  formula: y0 + A*exp(-(x - mu)**2/(2*sigma**2))
  inputs: x
  positive: sigma
  use: common

Lorentzian:
  field: spectroscopy and peaks
  formula: A/(1 + ((x - x0)/w)**2)
  inputs: x
  positive: A w
  use: usual
  also: Cauchy distribution, Breit-Wigner

Lorentzian with baseline:
  field: spectroscopy and peaks
  formula: y0 + A/(1 + ((x - x0)/w)**2)
  inputs: x
  positive: w
  use: usual

Pseudo-Voigt:
  field: spectroscopy and peaks
  formula: A*(eta/(1 + ((x - x0)/w)**2) + (1 - eta)*exp(-log(2)*((x - x0)/w)**2))
  inputs: x
  positive: A eta w
  use: rare
  also: Gaussian-Lorentzian sum

Log-normal peak:
  field: spectroscopy and peaks
  formula: A*exp(-log(x/x0)**2/(2*sigma**2))
  inputs: x
  positive: A x0 sigma
  use: usual
  also: log-normal distribution, log Gaussian

Exponentially modified Gaussian:
  field: spectroscopy and peaks
  formula: A/(2*tau)*exp(sigma**2/(2*tau**2) - (x - mu)/tau)*(1 + erf(((x - mu)/sigma - sigma/tau)/sqrt(2)))
  inputs: x
  positive: A sigma tau
  use: rare
  also: ex-Gaussian

Fano resonance:
  field: spectroscopy and peaks
  formula: A*(q*w + x - x0)**2/(w**2 + (x - x0)**2)
  inputs: x
  positive: A w
  use: rare
  also: Breit-Wigner-Fano

# Oscillations
Sine wave:
  field: oscillations
  formula: A*sin(omega*t + phi)
  inputs: t
  positive: A omega
  use: common
  also: simple harmonic motion

Sine wave with offset:
  field: oscillations
  formula: y0 + A*sin(omega*t + phi)
  inputs: t
  positive: A omega
  use: common
  also: cosinor, Malus's law, sine squared

Damped sine wave:
  field: oscillations
  formula: A*exp(-k*t)*sin(omega*t + phi)
  inputs: t
  positive: A k omega
  use: usual
  also: underdamped oscillator, free induction decay

Damped sine wave with offset:
  field: oscillations
  formula: y0 + A*exp(-k*t)*sin(omega*t + phi)
  inputs: t
  positive: A k omega
  use: usual
  also: damped Rabi oscillation, Ramsey fringes

Driven oscillator resonance:
  field: oscillations
  formula: A/sqrt((omega0**2 - omega**2)**2 + (g*omega)**2)
  inputs: omega
  positive: A omega0 g
  use: rare
  also: second-order low-pass response

# Adsorption
BET isotherm:
  field: adsorption
  formula: qm*C*K*p/((1 - K*p)*(1 + (C - 1)*K*p))
  inputs: p
  positive: qm C K
  use: rare
  also: Brunauer-Emmett-Teller, Guggenheim-Anderson-de Boer, GAB

Toth isotherm:
  field: adsorption
  formula: qm*K*p/(1 + (K*p)**n)**(1/n)
  inputs: p
  positive: qm K n
  use: rare

Redlich-Peterson isotherm:
  field: adsorption
  formula: K*C/(1 + a*C**g)
  inputs: C
  positive: K a g
  use: rare
  also: Maynard Smith-Slatkin, Shepherd recruitment

# Rheology and materials
Carreau:
  field: rheology and materials
  formula: eta_inf + (eta0 - eta_inf)*(1 + (lam*gdot)**2)**((n - 1)/2)
  inputs: gdot
  positive: eta_inf eta0 lam n
  use: rare
  also: Bird-Carreau

Casson:
  field: rheology and materials
  formula: (sqrt(tau0) + sqrt(eta*gdot))**2
  inputs: gdot
  positive: tau0 eta
  use: rare

Vogel-Fulcher-Tammann:
  field: rheology and materials
  formula: A*exp(B/(T - T0))
  inputs: T
  positive: A B T0
  use: rare
  also: Williams-Landel-Ferry

Ramberg-Osgood:
  field: rheology and materials
  formula: sigma/E + (sigma/K)**(1/n)
  inputs: sigma
  positive: E K n
  use: rare

Hall-Petch:
  field: rheology and materials
  formula: sigma0 + k/sqrt(d)
  inputs: d
  positive: sigma0 k
  use: rare

# Physical chemistry
Antoine equation:
  field: physical chemistry
  formula: 10**(A - B/(C + T))
  inputs: T
  positive: B
  use: usual
  also: Magnus formula, Tetens equation

Ideal gas law:
  field: physical chemistry
  formula: R*n*T/V
  inputs: n T V
  positive: R
  use: usual

Van der Waals equation:
  field: physical chemistry
  formula: R*T/(V - b) - a/V**2
  inputs: T V
  positive: R a b
  use: rare

Lennard-Jones potential:
  field: physical chemistry
  formula: 4*eps*((sigma/r)**12 - (sigma/r)**6)
  inputs: r
  positive: eps sigma
  use: rare
  also: 12-6 potential

Morse potential:
  field: physical chemistry
  formula: V0 + De*(1 - exp(-a*(r - r0)))**2
  inputs: r
  positive: De a r0
  use: rare

# Physics
Inverse-square law:
  field: physics
  formula: k/r**2
  inputs: r
  use: usual
  also: Coulomb's law, Newton's law of gravitation

Planck's law:
  field: physics
  formula: c1/(lam**5*(exp(c2/(lam*T)) - 1))
  inputs: lam T
  positive: c1 c2
  use: rare
  also: black-body spectrum

Shockley diode equation:
  field: physics
  formula: Is*(exp(V/nVt) - 1)
  inputs: V
  positive: Is nVt
  use: usual
  also: ideal diode, Fung exponential stress-strain law

First-order low-pass response:
  field: physics
  formula: A/sqrt(1 + (f/fc)**2)
  inputs: f
  positive: A fc
  use: rare
  also: RC filter gain

Cauchy dispersion:
  field: physics
  formula: A + B/lam**2 + C/lam**4
  inputs: lam
  positive: A B
  use: rare
