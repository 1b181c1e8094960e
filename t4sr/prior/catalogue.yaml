# Named models from textbooks and curve-fitting programs, compiled by a language model.
# docs/models.md has the format.

# General curve fitting
Straight line:
  field: general curve fitting
  formula: a + b*x
  inputs: x
  use: common
  also: linear regression, zero-order kinetics, Bingham plastic
  descriptive: true
  derived: root = -a/b

Direct proportion:
  field: general curve fitting
  formula: k*x
  inputs: x
  use: common
  also: line through the origin, Hooke's law, Ohm's law, Beer-Lambert law, Henry's law
  descriptive: true

Quadratic:
  field: general curve fitting
  formula: a + b*x + c*x**2
  inputs: x
  use: common
  also: parabola, second-order polynomial
  descriptive: true
  derived: vertex at = -b/(2*c)

Cubic:
  field: general curve fitting
  formula: a + b*x + c*x**2 + d*x**3
  inputs: x
  use: usual
  also: third-order polynomial
  descriptive: true

Power law:
  field: general curve fitting
  formula: a*x**b
  inputs: x
  use: common
  also: allometric equation, Freundlich isotherm, Ostwald-de Waele, Hollomon equation
  descriptive: true

Power law with offset:
  field: general curve fitting
  formula: y0 + a*x**b
  inputs: x
  use: usual
  also: Herschel-Bulkley, Ludwik equation
  descriptive: true

Power law with exponential cutoff:
  field: general curve fitting
  formula: a*x**b*exp(-c*x)
  inputs: x
  positive: a c
  use: usual
  also: gamma variate, Wood's lactation curve, Hoerl function, Schechter function
  derived: peak at = b/c
  descriptive: true

Logarithmic:
  field: general curve fitting
  formula: a + b*log(x)
  inputs: x
  use: common
  also: semilog line, Temkin isotherm, Tafel equation, Nernst equation
  descriptive: true

Reciprocal with offset:
  field: general curve fitting
  formula: a + b/x
  inputs: x
  use: usual
  also: inverse first-order polynomial, Lineweaver-Burk line
  descriptive: true

Inverse proportion:
  field: general curve fitting
  formula: k/x
  inputs: x
  use: usual
  also: Boyle's law, Curie's law
  descriptive: true

Segmented line:
  field: general curve fitting
  formula: y0 + b1*min(x - x0, 0) + b2*max(x - x0, 0)
  inputs: x
  use: common
  also: broken line, broken stick, segmental linear regression, two-piece linear
  descriptive: true
  derived: change of slope = b2 - b1

Line with a plateau:
  field: general curve fitting
  formula: plateau + b*min(x - x0, 0)
  inputs: x
  use: common
  also: linear-plateau, linear response plateau
  descriptive: true

Line after a lag:
  field: general curve fitting
  formula: y0 + b*max(x - x0, 0)
  inputs: x
  use: common
  also: hockey stick, plateau-linear, threshold model
  descriptive: true

Quadratic with a plateau:
  field: general curve fitting
  formula: plateau + c*min(x - x0, 0)**2
  inputs: x
  use: rare
  also: quadratic-plateau
  descriptive: true

Exponential after a lag:
  field: general curve fitting
  formula: plateau + A*exp(-k*max(x - x0, 0))
  inputs: x
  positive: k
  use: usual
  also: plateau followed by one phase decay, plateau followed by one phase association
  descriptive: true
  derived: half-time = log(2)/k; start = plateau + A

Line between a lag and a plateau:
  field: general curve fitting
  formula: y0 + b*min(max(x - x0, 0), duration)
  inputs: x
  positive: duration
  use: usual
  also: three-phase linear, Buchanan growth
  descriptive: true
  derived: end = x0 + duration; plateau = y0 + b*duration

Plane:
  field: general curve fitting
  formula: a + b1*x1 + b2*x2
  inputs: x1 x2
  use: common
  also: multiple linear regression
  descriptive: true

Two-variable power law:
  field: general curve fitting
  formula: k*x1**a*x2**b
  inputs: x1 x2
  use: usual
  also: Cobb-Douglas, power-law rate equation
  descriptive: true

Three-variable power law:
  field: general curve fitting
  formula: k*x1**a*x2**b*x3**c
  inputs: x1 x2 x3
  use: usual
  also: Dittus-Boelter form
  descriptive: true

# Decay and relaxation
Exponential decay:
  field: decay and relaxation
  formula: A*exp(-k*t)
  inputs: t
  positive: k
  use: common
  also: first-order kinetics, radioactive decay, one-compartment bolus, Maxwell stress relaxation
  descriptive: true
  derived: half-life = log(2)/k; AUC = A/k

Exponential decay with baseline:
  field: decay and relaxation
  formula: y0 + A*exp(-k*t)
  inputs: t
  positive: k
  use: common
  also: one-phase decay, asymptotic regression, Newton's law of cooling, von Bertalanffy growth, Mitscherlich, inversion recovery
  descriptive: true
  derived: half-life = log(2)/k

Exponential rise to maximum:
  field: decay and relaxation
  formula: A*(1 - exp(-k*t))
  inputs: t
  positive: k
  use: common
  also: one-phase association, pseudo-first-order uptake, Box-Lucas, Kelvin-Voigt creep
  descriptive: true
  derived: half-time = log(2)/k; initial rate = A*k

Exponential rise on a line:
  field: decay and relaxation
  formula: y0 + v*t + A*(1 - exp(-k*t))
  inputs: t
  positive: A k
  use: rare
  also: burst kinetics, slow-binding progress curve, Burgers creep, Jenss-Bayley growth
  descriptive: true

Biexponential decay:
  field: decay and relaxation
  formula: A1*exp(-k1*t) + A2*exp(-k2*t)
  inputs: t
  positive: A1 k1 A2 k2
  order: k2 A2 < k1 A1
  use: common
  also: double exponential, two-compartment bolus
  descriptive: true
  derived: fast half-life = log(2)/k1; slow half-life = log(2)/k2; AUC = A1/k1 + A2/k2

Biexponential decay with baseline:
  field: decay and relaxation
  formula: y0 + A1*exp(-k1*t) + A2*exp(-k2*t)
  inputs: t
  positive: k1 k2
  order: k2 A2 < k1 A1
  use: usual
  also: two-phase decay
  descriptive: true
  derived: fast half-life = log(2)/k1; slow half-life = log(2)/k2

Triexponential decay:
  field: decay and relaxation
  formula: A1*exp(-k1*t) + A2*exp(-k2*t) + A3*exp(-k3*t)
  inputs: t
  positive: A1 k1 A2 k2 A3 k3
  order: k3 A3 < k2 A2 < k1 A1
  use: rare
  also: three-compartment bolus
  derived: AUC = A1/k1 + A2/k2 + A3/k3
  descriptive: true

Stretched exponential:
  field: decay and relaxation
  formula: A*exp(-(t/tau)**b)
  inputs: t
  positive: tau b
  use: usual
  also: Kohlrausch-Williams-Watts, Weibull survival
  descriptive: true
  derived: half-life = tau*log(2)**(1/b)

Logistic decay:
  field: decay and relaxation
  formula: A/(1 + exp(k*(t - t50)))
  inputs: t
  positive: A k
  use: usual
  also: Geeraerd inactivation with a shoulder, Fermi function
  descriptive: true

Power-law decay:
  field: decay and relaxation
  formula: C0/(1 + t/beta)**alpha
  inputs: t
  positive: C0 beta alpha
  use: rare
  also: Gustafson-Holden, nth-order kinetics, Bleasdale-Nelder, Arps decline, Omori law
  derived: half-life = beta*(2**(1/alpha) - 1)
  descriptive: true

Multi-target survival:
  field: radiobiology
  formula: S0*(1 - (1 - exp(-D/D0))**n)
  inputs: D
  positive: S0 D0 n
  use: rare
  derived: Dq = D0*log(n)

# Growth and ecology
Exponential growth:
  field: growth and ecology
  formula: A*exp(r*t)
  inputs: t
  positive: r
  use: common
  also: Malthusian growth, Gompertz law of mortality
  descriptive: true
  derived: doubling time = log(2)/r

Exponential growth with baseline:
  field: growth and ecology
  formula: y0 + A*exp(r*t)
  inputs: t
  positive: r
  use: rare
  derived: doubling time = log(2)/r
  descriptive: true

Logistic growth:
  field: growth and ecology
  formula: K/(1 + exp(-r*(t - t0)))
  inputs: t
  positive: K r
  use: common
  also: Verhulst, three-parameter logistic, autocatalytic growth
  derived: doubling time = log(2)/r; greatest rate = K*r/4

Gompertz growth:
  field: growth and ecology
  formula: A*exp(-exp(-k*(t - t0)))
  inputs: t
  positive: A k
  use: usual
  also: Zwietering modified Gompertz
  derived: greatest rate = A*k*exp(-1); lag = t0 - 1/k

Gompertz growth with baseline:
  field: growth and ecology
  formula: y0 + A*exp(-exp(-k*(t - t0)))
  inputs: t
  positive: A k
  use: rare
  also: four-parameter Gompertz, Gibson growth curve
  derived: greatest rate = A*k*exp(-1); lag = t0 - 1/k

Baranyi growth:
  field: growth and ecology
  formula: y0 + log(exp(mu*lag) + exp(mu*t) - 1) - log(exp(mu*lag) + (exp(mu*t) - 1)*exp(-rise))
  inputs: t
  positive: mu lag rise
  use: rare
  also: Baranyi-Roberts, growth with a lag
  derived: doubling time = log(2)/mu; plateau = y0 + rise

Richards growth:
  field: growth and ecology
  formula: A/(1 + nu*exp(-k*(t - t0)))**(1/nu)
  inputs: t
  positive: A nu k
  use: rare
  also: generalised logistic
  derived: greatest rate = A*k/(1 + nu)**(1 + 1/nu)

Chapman-Richards:
  field: growth and ecology
  formula: A*(1 - exp(-k*t))**p
  inputs: t
  positive: A k p
  use: rare
  also: Bertalanffy-Richards
  derived: inflection at = log(p)/k

Von Bertalanffy length:
  field: growth and ecology
  formula: Linf*(1 - exp(-k*(t - t0)))
  inputs: t
  positive: Linf k
  use: rare
  also: monomolecular growth, Brody growth, asymptotic regression with an offset

Von Bertalanffy weight:
  field: growth and ecology
  formula: Winf*(1 - exp(-k*(t - t0)))**3
  inputs: t
  positive: Winf k
  use: rare

Korf growth:
  field: growth and ecology
  formula: A*exp(-b*t**(-c))
  inputs: t
  positive: A b c
  use: rare
  also: Lundqvist, Frechet curve

Expolinear growth:
  field: growth and ecology
  formula: c/r*log(1 + exp(r*(t - lag)))
  inputs: t
  positive: c r
  use: rare
  also: Goudriaan-Monteith, softplus

Ricker:
  field: growth and ecology
  formula: a*S*exp(-b*S)
  inputs: S
  positive: a b
  use: rare
  also: Steele light curve, alpha function
  derived: peak at = 1/b

Holliday yield-density:
  field: growth and ecology
  formula: 1/(a + b*x + c*x**2)
  inputs: x
  positive: a
  use: rare
  also: reciprocal quadratic

Holling type III:
  field: growth and ecology
  formula: Vmax*N**2/(K**2 + N**2)
  inputs: N
  positive: Vmax K
  use: rare
  also: sigmoid functional response

Jassby-Platt light curve:
  field: growth and ecology
  formula: Pmax*tanh(alpha*I/Pmax)
  inputs: I
  positive: Pmax alpha
  use: rare
  derived: saturating light = Pmax/alpha

# Enzyme kinetics
Michaelis-Menten:
  field: enzyme kinetics
  formula: Vmax*S/(Km + S)
  inputs: S
  positive: Vmax Km
  use: common
  also: Langmuir, Monod, one-site binding, Holling type II, Beverton-Holt, pseudo-second-order uptake
  derived: initial slope = Vmax/Km

Hill equation:
  field: enzyme kinetics
  formula: Vmax*(S/K)**n/(1 + (S/K)**n)
  inputs: S
  positive: Vmax K n
  use: common
  also: allosteric sigmoidal, Sips isotherm, Langmuir-Freundlich, Naka-Rushton
  derived: EC90 = K*9**(1/n)

Substrate inhibition:
  field: enzyme kinetics
  formula: Vmax*S/(Km + S + S**2/Ki)
  inputs: S
  positive: Vmax Km Ki
  use: usual
  also: Haldane, Andrews
  derived: optimum = sqrt(Km*Ki)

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

Sequential bi-bi:
  field: enzyme kinetics
  formula: Vmax*A*B/(Kia*Kb + Kb*A + Ka*B + A*B)
  inputs: A B
  positive: Vmax Kia Ka Kb
  use: rare
  also: ordered bi-bi, ternary-complex mechanism

Independent-site bi-bi:
  field: enzyme kinetics
  formula: Vmax*A*B/((Ka + A)*(Kb + B))
  inputs: A B
  positive: Vmax Ka Kb
  use: rare
  also: rapid-equilibrium random bi-bi, double Monod

Bell-shaped pH profile:
  field: enzyme kinetics
  formula: Vmax/(1 + 10**(pKa - pH) + 10**(pH - pKb))
  inputs: pH
  positive: Vmax
  use: rare
  derived: optimum = (pKa + pKb)/2

# Chemical kinetics
Arrhenius:
  field: chemical kinetics
  formula: A*exp(-Ea_R/T)
  inputs: T
  positive: A Ea_R
  use: common
  also: integrated Clausius-Clapeyron, Boltzmann factor
  derived: Ea in J/mol = 8.314462618*Ea_R

Modified Arrhenius:
  field: chemical kinetics
  formula: A*T**n*exp(-Ea_R/T)
  inputs: T
  positive: A
  use: rare
  also: Kooij equation
  derived: Ea in J/mol = 8.314462618*Ea_R

Eyring:
  field: chemical kinetics
  formula: A*T*exp(-dH_R/T)
  inputs: T
  positive: A dH_R
  use: rare
  also: Eyring-Polanyi
  derived: enthalpy in J/mol = 8.314462618*dH_R

Second-order decay:
  field: chemical kinetics
  formula: C0/(1 + k*C0*t)
  inputs: t
  positive: C0 k
  use: usual
  also: hyperbolic decay, Stern-Volmer quenching, harmonic decline
  derived: half-life = 1/(k*C0)

Avrami:
  field: chemical kinetics
  formula: A*(1 - exp(-k*t**n))
  inputs: t
  positive: A k n
  use: usual
  also: Johnson-Mehl-Avrami-Kolmogorov, cumulative Weibull, Rosin-Rammler
  derived: half-time = (log(2)/k)**(1/n)

Elovich:
  field: chemical kinetics
  formula: log(1 + a*b*t)/b
  inputs: t
  positive: a b
  use: rare
  also: logarithmic rate law

First-order decay with an Arrhenius rate:
  field: chemical kinetics
  formula: C0*exp(-A*t*exp(-Ea_R/T))
  inputs: t T
  positive: C0 A Ea_R
  use: rare

Langmuir-Hinshelwood:
  field: chemical kinetics
  formula: k*A*B/(1 + Ka*A + Kb*B)**2
  inputs: A B
  positive: k Ka Kb
  use: rare

Eley-Rideal:
  field: chemical kinetics
  formula: k*A*B/(1 + Ka*A)
  inputs: A B
  positive: k Ka
  use: rare

# Pharmacology and pharmacokinetics
Four-parameter logistic:
  field: pharmacology and pharmacokinetics
  formula: Bottom + (Top - Bottom)/(1 + (x/EC50)**n)
  inputs: x
  positive: EC50 n
  order: Bottom < Top
  use: common
  also: 4PL, variable-slope dose-response, sigmoid Emax, four-parameter log-logistic, Morgan-Mercer-Flodin, Cross viscosity
  derived: EC10 = EC50/9**(1/n); EC90 = EC50*9**(1/n); span = Top - Bottom

Three-parameter log-logistic:
  field: pharmacology and pharmacokinetics
  formula: Top/(1 + (x/IC50)**n)
  inputs: x
  positive: Top IC50 n
  use: usual
  also: inhibitory Hill equation, median-effect equation
  derived: IC10 = IC50/9**(1/n); IC90 = IC50*9**(1/n)

Five-parameter logistic:
  field: pharmacology and pharmacokinetics
  formula: Bottom + (Top - Bottom)/(1 + (x/C)**n)**s
  inputs: x
  positive: C s
  order: Bottom < Top
  use: rare
  also: 5PL, asymmetric dose-response
  derived: EC50 = C*(2**(1/s) - 1)**(1/n)

Four-parameter Weibull:
  field: pharmacology and pharmacokinetics
  formula: End + (Start - End)*exp(-(x/e0)**n)
  inputs: x
  positive: e0 n
  use: rare
  also: Weibull dose-response, Weibull growth
  derived: EC50 = e0*log(2)**(1/n)

Brain-Cousens hormesis:
  field: pharmacology and pharmacokinetics
  formula: (Top + f*x)/(1 + (x/e0)**n)
  inputs: x
  positive: Top f e0 n
  use: rare
  also: hormesis

Brain-Cousens hormesis with a floor:
  field: pharmacology and pharmacokinetics
  formula: Bottom + (Top - Bottom + f*x)/(1 + (x/e0)**n)
  inputs: x
  positive: f e0 n
  use: rare

Emax model:
  field: pharmacology and pharmacokinetics
  formula: E0 + Emax*C/(EC50 + C)
  inputs: C
  positive: EC50
  use: usual
  also: three-parameter dose-response, hyperbola with baseline
  derived: EC90 = 9*EC50

Boltzmann sigmoid:
  field: pharmacology and pharmacokinetics
  formula: A2 + (A1 - A2)/(1 + exp((x - x0)/dx))
  inputs: x
  positive: dx
  use: common
  also: logistic with baseline, dose-response against log dose, hyperbolic tangent step, sigmoidal pH titration
  descriptive: true
  derived: 10 to 90% width = 2*log(9)*dx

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
  derived: half-life = log(2)/ke; peak at = log(ka/ke)/(ka - ke); AUC = A*(1/ke - 1/ka)

Bateman function with a lag:
  field: pharmacology and pharmacokinetics
  formula: A*(exp(-ke*(t - lag)) - exp(-ka*(t - lag)))
  inputs: t
  positive: A ke ka lag
  use: rare
  derived: half-life = log(2)/ke; AUC = A*(1/ke - 1/ka)

Oral dose in one compartment:
  field: pharmacology and pharmacokinetics
  formula: D*ka*ke/(CL*(ka - ke))*(exp(-ke*t) - exp(-ka*t))
  inputs: t D
  positive: ka ke CL
  order: ke < ka
  use: rare
  derived: volume = CL/ke; half-life = log(2)/ke

Bolus dose in one compartment:
  field: pharmacology and pharmacokinetics
  formula: D/V*exp(-k*t)
  inputs: t D
  positive: V k
  use: rare
  derived: clearance = k*V; half-life = log(2)/k

Oral dose in two compartments:
  field: pharmacology and pharmacokinetics
  formula: A*exp(-alpha*t) + B*exp(-beta*t) - (A + B)*exp(-ka*t)
  inputs: t
  positive: A alpha B beta ka
  order: beta B < alpha A
  use: rare
  derived: AUC = A/alpha + B/beta - (A + B)/ka

Linear-quadratic survival:
  field: pharmacology and pharmacokinetics
  formula: S0*exp(-a*D - b*D**2)
  inputs: D
  positive: S0 a b
  use: rare
  derived: alpha/beta = a/b

# Spectroscopy and peaks
Gaussian:
  field: spectroscopy and peaks
  formula: A*exp(-(x - mu)**2/(2*sigma**2))
  inputs: x
  positive: A sigma
  use: common
  also: normal distribution, bell curve
  descriptive: true
  derived: FWHM = sqrt(8*log(2))*sigma; area = sqrt(2*pi)*A*sigma

Gaussian with baseline:
  field: spectroscopy and peaks
  formula: y0 + A*exp(-(x - mu)**2/(2*sigma**2))
  inputs: x
  positive: sigma
  use: common
  descriptive: true
  derived: FWHM = sqrt(8*log(2))*sigma; area = sqrt(2*pi)*A*sigma

Lorentzian:
  field: spectroscopy and peaks
  formula: A/(1 + ((x - x0)/w)**2)
  inputs: x
  positive: A w
  use: usual
  also: Cauchy distribution, Breit-Wigner
  descriptive: true
  derived: FWHM = 2*w; area = pi*A*w

Lorentzian with baseline:
  field: spectroscopy and peaks
  formula: y0 + A/(1 + ((x - x0)/w)**2)
  inputs: x
  positive: w
  use: usual
  descriptive: true
  derived: FWHM = 2*w; area = pi*A*w

Pseudo-Voigt:
  field: spectroscopy and peaks
  formula: A*(eta/(1 + ((x - x0)/w)**2) + (1 - eta)*exp(-log(2)*((x - x0)/w)**2))
  inputs: x
  positive: A eta w
  use: rare
  also: Gaussian-Lorentzian sum
  derived: FWHM = 2*w

Log-normal peak:
  field: spectroscopy and peaks
  formula: A*exp(-log(x/x0)**2/(2*sigma**2))
  inputs: x
  positive: A x0 sigma
  use: usual
  also: log-normal distribution, log Gaussian
  descriptive: true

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
  descriptive: true
  derived: period = 2*pi/omega

Sine wave with offset:
  field: oscillations
  formula: y0 + A*sin(omega*t + phi)
  inputs: t
  positive: A omega
  use: common
  also: cosinor, Malus's law, sine squared
  descriptive: true
  derived: period = 2*pi/omega

Damped sine wave:
  field: oscillations
  formula: A*exp(-k*t)*sin(omega*t + phi)
  inputs: t
  positive: A k omega
  use: usual
  also: underdamped oscillator, free induction decay
  descriptive: true
  derived: period = 2*pi/omega; quality factor = omega/(2*k)

Damped sine wave with offset:
  field: oscillations
  formula: y0 + A*exp(-k*t)*sin(omega*t + phi)
  inputs: t
  positive: A k omega
  use: usual
  also: damped Rabi oscillation, Ramsey fringes
  descriptive: true
  derived: period = 2*pi/omega; quality factor = omega/(2*k)

Driven oscillator resonance:
  field: oscillations
  formula: A/sqrt((omega0**2 - omega**2)**2 + (g*omega)**2)
  inputs: omega
  positive: A omega0 g
  use: rare
  also: second-order low-pass response
  derived: quality factor = omega0/g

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

Krieger-Dougherty:
  field: rheology and materials
  formula: y0*(1 - x/xc)**(-b)
  inputs: x
  positive: y0 xc b
  use: rare
  also: integrated Paris-Erdogan law, critical divergence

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

Swift hardening:
  field: rheology and materials
  formula: K*(eps0 + eps)**n
  inputs: eps
  positive: K eps0 n
  use: rare

Mooney-Rivlin tension:
  field: rheology and materials
  formula: 2*(C1 + C2/lam)*(lam - 1/lam**2)
  inputs: lam
  positive: C1
  use: rare
  derived: shear modulus = 2*(C1 + C2)

# Physical chemistry
Antoine equation:
  field: physical chemistry
  formula: 10**(A - B/(C + T))
  inputs: T
  positive: B
  use: usual
  also: Magnus formula, Tetens equation

Maier-Kelley heat capacity:
  field: physical chemistry
  formula: a + b*T + c/T**2
  inputs: T
  use: rare

Einstein heat capacity:
  field: physical chemistry
  formula: C*(theta/T)**2*exp(theta/T)/(exp(theta/T) - 1)**2
  inputs: T
  positive: C theta
  use: rare

Low-temperature heat capacity:
  field: physical chemistry
  formula: gamma*T + beta*T**3
  inputs: T
  positive: gamma beta
  use: rare
  also: Sommerfeld-Debye

Andrade equation:
  field: physical chemistry
  formula: A*exp(B/T)
  inputs: T
  positive: A B
  use: rare
  also: thermistor beta equation, van 't Hoff equation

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
  derived: minimum at = 2**(1/6)*sigma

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
