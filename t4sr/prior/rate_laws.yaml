# Named rate laws from textbooks, compiled by a language model. docs/models.md has the format.
# Each formula is the rate of change of one state, and the first input is the state itself.

# Decay and relaxation
First-order decay:
  field: decay and relaxation
  formula: -k*C
  inputs: C
  positive: k
  use: common
  also: first-order elimination, radioactive decay, linear drag, Chick's law

First-order approach to a steady level:
  field: decay and relaxation
  formula: k*(y_inf - y)
  inputs: y
  positive: k y_inf
  use: common
  also: Newton's law of cooling, constant infusion, turnover model, pseudo-first-order uptake, von Bertalanffy growth in length

Second-order approach to a steady level:
  field: decay and relaxation
  formula: k*(q_eq - q)**2
  inputs: q
  positive: k q_eq
  use: usual
  also: pseudo-second-order uptake

First-order lag behind an input:
  field: decay and relaxation
  formula: k*(u - y)
  inputs: y u
  positive: k
  use: usual
  also: Newton's law of cooling with a varying ambient, effect compartment, stirred-tank mixing, RC low-pass filter

First-order response to an input:
  field: decay and relaxation
  formula: (K*u + y0 - y)/tau
  inputs: y u
  positive: tau
  use: common
  also: first-order process with a gain, heated body with Newton cooling

First-order formation and loss:
  field: decay and relaxation
  formula: k1*A - k2*B
  inputs: B A
  positive: k1 k2
  use: common
  also: consecutive reactions, first-order absorption and elimination, two-compartment exchange, Streeter-Phelps

# Chemical kinetics
Second-order decay:
  field: chemical kinetics
  formula: -k*C**2
  inputs: C
  positive: k
  use: usual
  also: dimerisation, bimolecular recombination, quadratic drag

Decay of order n:
  field: chemical kinetics
  formula: -k*C**n
  inputs: C
  positive: k n
  use: usual
  also: power-law rate equation, nonlinear reservoir

Mass-action loss:
  field: chemical kinetics
  formula: -k*A*B
  inputs: A B
  positive: k
  use: usual
  also: bimolecular reaction, susceptibles of the SIR model, Chick-Watson disinfection

First-order decay with an Arrhenius rate:
  field: chemical kinetics
  formula: -A*exp(-Ta/T)*C
  inputs: C T
  positive: A Ta
  use: rare
  also: non-isothermal first-order kinetics

Langmuir binding kinetics:
  field: chemical kinetics
  formula: kon*C*(Rmax - R) - koff*R
  inputs: R C
  positive: kon Rmax koff
  use: usual
  also: one-to-one binding, receptor occupancy, Langmuir adsorption kinetics

Mass-action formation with first-order loss:
  field: chemical kinetics
  formula: kon*A*B - koff*C
  inputs: C A B
  positive: kon koff
  use: usual
  also: complex of a reversible association, exposed class of the SEIR model, infected cells in viral dynamics

Mass-action loss with first-order return:
  field: chemical kinetics
  formula: -kon*A*B + koff*C
  inputs: A B C
  positive: kon koff
  use: rare
  also: reactant of a reversible association, susceptibles of the SIRS model

# Pharmacokinetics and systems biology
Michaelis-Menten depletion:
  field: pharmacokinetics and systems biology
  formula: -Vmax*C/(Km + C)
  inputs: C
  positive: Vmax Km
  use: common
  also: saturable elimination, Langmuir-Hinshelwood decay

Parallel first-order and saturable loss:
  field: pharmacokinetics and systems biology
  formula: -k*C - Vmax*C/(Km + C)
  inputs: C
  positive: k Vmax Km
  use: rare
  also: mixed linear and Michaelis-Menten elimination

Hill activation with first-order loss:
  field: pharmacokinetics and systems biology
  formula: beta*u**n/(K**n + u**n) - gamma*y
  inputs: y u
  positive: beta n K gamma
  use: usual
  also: activated gene expression

Hill repression with first-order loss:
  field: pharmacokinetics and systems biology
  formula: beta/(1 + (u/K)**n) - gamma*y
  inputs: y u
  positive: beta K n gamma
  use: usual
  also: repressed gene expression, indirect response with full inhibition of production

Turnover with saturable stimulation of production:
  field: pharmacokinetics and systems biology
  formula: kin*(1 + Smax*C/(SC50 + C)) - kout*R
  inputs: R C
  positive: kin Smax SC50 kout
  use: rare
  also: indirect response model III

# Growth, ecology and epidemiology
Exponential growth:
  field: growth, ecology and epidemiology
  formula: r*N
  inputs: N
  positive: r
  use: common
  also: Malthusian growth, first-order growth

Logistic growth:
  field: growth, ecology and epidemiology
  formula: r*N*(1 - N/K)
  inputs: N
  positive: r K
  use: common
  also: Verhulst equation, autocatalytic reaction, Prout-Tompkins, SIS epidemic

Gompertz growth:
  field: growth, ecology and epidemiology
  formula: r*N*log(K/N)
  inputs: N
  positive: r K
  use: usual
  also: Fox surplus production

Richards growth:
  field: growth, ecology and epidemiology
  formula: r*N*(1 - (N/K)**theta)
  inputs: N
  positive: r K theta
  use: usual
  also: theta-logistic, generalised logistic, Pella-Tomlinson

Power-law growth:
  field: growth, ecology and epidemiology
  formula: r*N**p
  inputs: N
  positive: r p
  use: usual
  also: generalised growth model, Paris' law of crack growth

Von Bertalanffy growth:
  field: growth, ecology and epidemiology
  formula: a*W**(2/3) - b*W
  inputs: W
  positive: a b
  use: rare
  also: Putter growth in mass

Bass diffusion:
  field: growth, ecology and epidemiology
  formula: (p + q*N/M)*(M - N)
  inputs: N
  positive: p q M
  use: rare
  also: Finke-Watzky nucleation and growth, mixed-influence model

Growth with an Allee threshold:
  field: growth, ecology and epidemiology
  formula: r*N*(N/A - 1)*(1 - N/K)
  inputs: N
  positive: r A K
  order: A < K
  use: rare
  also: strong Allee effect, critical depensation

Monod growth:
  field: growth, ecology and epidemiology
  formula: mu_max*S*N/(Ks + S)
  inputs: N S
  positive: mu_max Ks
  use: usual
  also: substrate-limited growth

Mass-action growth with first-order loss:
  field: growth, ecology and epidemiology
  formula: beta*S*I - gamma*I
  inputs: I S
  positive: beta gamma
  use: usual
  also: infectives of the SIR model, Lotka-Volterra predator

Exponential growth with mass-action loss:
  field: growth, ecology and epidemiology
  formula: r*N - a*N*P
  inputs: N P
  positive: r a
  use: usual
  also: Lotka-Volterra prey, log-kill model

Logistic growth with mass-action loss:
  field: growth, ecology and epidemiology
  formula: r*N*(1 - N/K) - a*N*P
  inputs: N P
  positive: r K a
  use: usual
  also: Lotka-Volterra competition, Schaefer harvesting model

Logistic growth with saturable loss:
  field: growth, ecology and epidemiology
  formula: r*N*(1 - N/K) - a*N*P/(1 + a*h*N)
  inputs: N P
  positive: r K a h
  use: rare
  also: Rosenzweig-MacArthur prey, Holling type II predation

# Heat transfer and mechanics
Fourth-power approach to a steady level:
  field: heat transfer and mechanics
  formula: -k*(T**4 - Ta**4)
  inputs: T
  positive: k Ta
  use: rare
  also: Stefan-Boltzmann radiative cooling

Square-root decay:
  field: heat transfer and mechanics
  formula: -k*sqrt(h)
  inputs: h
  positive: k
  use: rare
  also: Torricelli's law, half-order kinetics

Constant drive with quadratic loss:
  field: heat transfer and mechanics
  formula: g - k*v**2
  inputs: v
  positive: g k
  use: usual
  also: fall with quadratic drag, generation with bimolecular recombination

Linear restoring term with linear damping:
  field: heat transfer and mechanics
  formula: -c*v - k*s
  inputs: v s
  positive: c k
  use: usual
  also: damped harmonic oscillator, mass-spring-damper, series RLC circuit

Sine restoring term with linear damping:
  field: heat transfer and mechanics
  formula: -c*omega - k*sin(theta)
  inputs: omega theta
  positive: c k
  use: rare
  also: damped pendulum
