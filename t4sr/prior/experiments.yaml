# Kinds of experiment, the words that their columns go by, and the models that textbooks and programs list for them.
# Compiled by a language model; docs/experiments.md has the format.

quantities:
  time: time t day days week weeks hour hours hr h min minute minutes sec seconds month months year years date duration elapsed
  age: age generation
  dose: dose dosage exposure herbicide pesticide toxicant drug inhibitor agonist antagonist irradiation fertilizer fertiliser nitrogen
  concentration: conc concentration c molarity amount level
  substrate: substrate s co2 light irradiance par prey
  ligand: ligand free ce pressure p activity
  standard: standard std dilution analyte known nominal
  temperature: temp temperature T
  wavelength: wavelength wavenumber lambda frequency freq energy shift channel theta angle retention mz ppm
  strain: strain stress shear load force extension elongation displacement deflection stretch cycles grain creep modulus viscosity hardness
  size: size length height weight wt mass biomass volume area diameter dbh girth circumference width thickness body brain dry matter
  population: population pop cells cell count counts number n abundance od cfu density cases users cumulative growth
  crowding: density plants seeding stock spawners
  yield: yield recruits recruitment
  response: response effect viability inhibition mortality dead deaths killed affected survival alive growth percent germinated offspring
  remaining: remaining residue residual retention recall survivors survival activity counts intensity signal amplitude voltage
  rate: rate velocity v uptake flux activity assimilation photosynthesis eaten consumption respiration
  bound: bound binding adsorbed sorbed q qe coverage occupancy anisotropy moisture
  reading: absorbance abs od optical density fluorescence signal intensity reading response peak luminescence transmittance reflectance counts
  product: product conversion yield extent fraction demand release released dissolved
  property: pressure p volume heat capacity cp enthalpy entropy solubility viscosity density resistance conductivity rate k

units: # what each says of a column whose name does not
  time: s ms min h hr d day days week weeks month months year years
  concentration: M mM uM µM μM nM pM mol/L mmol/L mg/L ug/L µg/L g/L ng/mL ug/mL µg/mL mg/mL
  temperature: K degC °C degF °F
  wavelength: nm cm-1 1/cm eV keV Hz kHz MHz
  dose: Gy mg/kg kg/ha g/ha
  strain: MPa GPa

kinds:
  growth:
    rates: [Exponential growth, Logistic growth, Gompertz growth, Richards growth, Monod growth, Von Bertalanffy growth,
            First-order approach to a steady level, Exponential growth with mass-action loss,
            Mass-action growth with first-order loss, Logistic growth with mass-action loss, Depleted pool]
    inputs: time age
    targets: size population yield
    usual: [Logistic growth, Gompertz growth, Exponential growth, Von Bertalanffy length, Exponential decay with baseline,
            Boltzmann sigmoid]
    also: [Richards growth, Chapman-Richards, Gompertz growth with baseline, Baranyi growth, Von Bertalanffy weight, Korf growth,
           Expolinear growth, Exponential rise to maximum, Four-parameter Weibull, Avrami, Hill equation, Straight line,
           Exponential rise on a line, Power law with exponential cutoff, Line between a lag and a plateau]
    names:
      Exponential decay with baseline: Asymptotic regression; y0=Asym
      Boltzmann sigmoid: Logistic growth with baseline; A1=y0 A2=K x0=t0 dx=tau
      Avrami: Weibull growth
      Hill equation: Hossfeld growth; Vmax=A K=t50
  yield-density:
    within: growth
    inputs: crowding
    targets: yield size
    usual: [Second-order decay, Michaelis-Menten, Power-law decay, Holliday yield-density, Ricker]
    also: [Three-parameter log-logistic, Redlich-Peterson isotherm, Power law, Exponential rise to maximum]
    names:
      Second-order decay: Shinozaki-Kira yield-density; C0=wmax
      Michaelis-Menten: Beverton-Holt; Vmax=Ymax Km=K
      Power-law decay: Bleasdale-Nelder yield-density; C0=wmax
      Three-parameter log-logistic: Farazdaghi-Harris yield-density; Top=wmax IC50=x50
      Redlich-Peterson isotherm: Shepherd recruitment
  decay:
    rates: [First-order decay, First-order approach to a steady level, First-order formation and loss, Second-order decay,
            Second compartment, Depot]
    inputs: time age
    targets: remaining concentration population temperature
    usual: [Exponential decay, Exponential decay with baseline, Biexponential decay]
    also: [Sum of decays, Exponential after a lag, Biexponential decay with baseline, Stretched exponential, Power-law decay, Second-order decay, Logistic decay,
           Power law, Power law with offset, Straight line, Multi-target survival, Damped sine wave, Damped sine wave with offset]
  dose-response:
    inputs: dose concentration
    targets: response size yield population
    designs: dilution
    usual: [Four-parameter logistic, Three-parameter log-logistic, Hill equation, Emax model, Boltzmann sigmoid]
    also: [Five-parameter logistic, Four-parameter Weibull, Stretched exponential, Avrami, Brain-Cousens hormesis,
           Brain-Cousens hormesis with a floor, Exponential decay, Exponential decay with baseline, Michaelis-Menten,
           Second-order decay, Logistic growth, Logistic decay, Probit curve, Linear-quadratic survival]
    names:
      Hill equation: Hill equation; Vmax=Emax K=EC50
      Boltzmann sigmoid: Logistic dose-response
      Michaelis-Menten: Emax model without baseline; Vmax=Emax Km=EC50
      Second-order decay: Hyperbolic inhibition; C0=Top
      Stretched exponential: Three-parameter Weibull; A=Top tau=e0 b=n
      Avrami: Rising Weibull; A=Top
      Logistic growth: Logistic dose-response; K=Top r=slope t0=ED50
      Logistic decay: Falling logistic dose-response; A=Top k=slope t50=ED50
  enzyme kinetics:
    rates: [Michaelis-Menten depletion, Mass-action formation with first-order loss, Mass-action loss with first-order return]
    inputs: substrate concentration
    targets: rate
    designs: dilution
    usual: [Michaelis-Menten, Hill equation, Substrate inhibition, Competitive inhibition, Noncompetitive inhibition,
            Uncompetitive inhibition, Mixed inhibition, Ping-pong bi-bi, Sequential bi-bi]
    also: [Emax model, One-site total binding, Two-site binding, Quadratic binding equation, Independent-site bi-bi,
           Bell-shaped pH profile, Exponential rise to maximum, Exponential decay with baseline, Jassby-Platt light curve,
           Holling type III]
    names:
      Emax model: Michaelis-Menten with background; E0=v0 Emax=Vmax EC50=Km
      One-site total binding: Michaelis-Menten with a linear part; Bmax=Vmax Kd=Km NS=k
      Two-site binding: Two-enzyme Michaelis-Menten; Bmax1=Vmax1 Kd1=Km1 Bmax2=Vmax2 Kd2=Km2
      Exponential decay with baseline: Asymptotic regression; y0=Asym
  binding:
    rates: [Langmuir binding kinetics, First-order approach to a steady level, Second-order approach to a steady level]
    inputs: ligand concentration
    targets: bound
    designs: dilution
    usual: [Michaelis-Menten, Hill equation, One-site total binding, Four-parameter logistic, Power law]
    also: [Two-site binding, Quadratic binding equation, Emax model, Three-parameter log-logistic, Boltzmann sigmoid,
           BET isotherm, Toth isotherm, Redlich-Peterson isotherm, Competitive inhibition, Exponential rise to maximum,
           Exponential decay with baseline]
    names:
      Michaelis-Menten: One-site binding; Vmax=Bmax Km=Kd
      Hill equation: Hill equation; Vmax=Bmax K=Kd
      Power law: Freundlich isotherm; a=KF
      Emax model: One-site binding with background; E0=y0 Emax=Bmax EC50=Kd
      Competitive inhibition: Competitive binding; Vmax=Bmax Km=Kd
  pharmacokinetics:
    rates: [First-order decay, First-order formation and loss, First-order approach to a steady level,
            Michaelis-Menten depletion, Parallel first-order and saturable loss, Second compartment, Depot,
            Second compartment behind an input]
    inputs: time
    targets: concentration
    designs: dilution
    usual: [Exponential decay, Biexponential decay, Bateman function, Oral dose in one compartment,
            Bolus dose in one compartment]
    also: [Triexponential decay, Bateman function with a lag, Oral dose in two compartments, Ricker,
           Exponential rise to maximum, Power law with exponential cutoff]
    names:
      Exponential decay: One-compartment bolus; A=C0
      Biexponential decay: Two-compartment bolus; A1=A k1=alpha A2=B k2=beta
      Triexponential decay: Three-compartment bolus
      Exponential rise to maximum: One-compartment infusion; A=Css
      Ricker: Bateman function with equal rates; a=A b=k
  reaction kinetics:
    rates: [First-order decay, Second-order decay, Decay of order n, First-order approach to a steady level,
            First-order formation and loss, Mass-action loss, Mass-action formation with first-order loss, Depot]
    inputs: time temperature
    targets: product concentration rate
    usual: [Exponential decay, Exponential rise to maximum, Exponential decay with baseline, Second-order decay, Arrhenius,
            Two-variable power law, First-order decay with an Arrhenius rate]
    also: [Straight line, Avrami, Power-law decay, Bateman function, Logistic growth, Michaelis-Menten, Elovich, Eyring,
           Modified Arrhenius, Biexponential decay, Power law, Langmuir-Hinshelwood, Eley-Rideal, Three-variable power law,
           Exponential rise on a line]
    names:
      Exponential decay: First-order decay; A=C0
      Bateman function: Consecutive first-order reactions; ke=k2 ka=k1
      Michaelis-Menten: Second-order rise; Vmax=A Km=t50
      Logistic growth: Autocatalytic reaction
      Power-law decay: Nth-order decay
  calibration:
    inputs: standard concentration
    targets: reading
    designs: dilution
    usual: [Straight line, Direct proportion, Quadratic, Four-parameter logistic]
    also: [Five-parameter logistic, Boltzmann sigmoid, Hill equation, Michaelis-Menten, Power law, Cubic, Logarithmic]
    names:
      Michaelis-Menten: Rectangular hyperbola; Vmax=Top Km=C50
      Hill equation: Three-parameter logistic; Vmax=Top K=EC50
  scaling:
    inputs: size
    targets: size rate population
    designs: scatter
    usual: [Power law, Two-variable power law, Three-variable power law, Straight line]
    also: [Direct proportion, Logarithmic, Power law with offset, Power law with exponential cutoff, Inverse proportion,
           Inverse-square law, Plane]
  spectrum:
    inputs: wavelength
    targets: reading
    designs: scan
    usual: [Sum of peaks, Gaussian, Gaussian with baseline, Lorentzian, Lorentzian with baseline]
    also: [Pseudo-Voigt, Log-normal peak, Exponentially modified Gaussian, Fano resonance, Driven oscillator resonance,
           Planck's law, First-order low-pass response, Cauchy dispersion]
  thermodynamics:
    rates: [First-order approach to a steady level, First-order lag behind an input, First-order response to an input,
            Fourth-power approach to a steady level, Second lag]
    inputs: temperature
    targets: property
    usual: [Arrhenius, Antoine equation, Straight line, Reciprocal with offset, Ideal gas law, Van der Waals equation]
    also: [Andrade equation, Vogel-Fulcher-Tammann, Modified Arrhenius, Quadratic, Inverse proportion, Power law,
           Maier-Kelley heat capacity, Einstein heat capacity, Low-temperature heat capacity, Boltzmann sigmoid, Planck's law]
  materials:
    inputs: strain
    targets: strain
    usual: [Power law, Straight line, Direct proportion, Power law with offset, Exponential decay with baseline]
    also: [Ramberg-Osgood, Swift hardening, Hall-Petch, Carreau, Casson, Krieger-Dougherty, Four-parameter logistic, Mooney-Rivlin tension,
           Exponential rise on a line, Exponential rise to maximum, Stretched exponential, Avrami, Logarithmic, Arrhenius,
           Andrade equation, Vogel-Fulcher-Tammann, Shockley diode equation, Exponential growth]
    names:
      Four-parameter logistic: Cross model; EC50=x50
      Shockley diode equation: Fung stress-strain law; Is=A nVt=e0
      Exponential rise on a line: Burgers creep
      Krieger-Dougherty: Power-law divergence
