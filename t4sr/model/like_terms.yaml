# The parts of a sum of like terms, as textbooks have them. Compiled by a language model.
# A is a term's size. In a peak, mu is about its place and w about its full width at half height.
# `form` names a constant that the terms may share, with its start and its bounds.

shapes:
  Gaussian:
    family: peaks
    formula: A*exp(-4*log(2)*((x - mu)/w)**2)
  Lorentzian:
    family: peaks
    formula: A/(1 + 4*((x - mu)/w)**2)
  pseudo-Voigt:
    family: peaks
    formula: A*(eta/(1 + 4*((x - mu)/w)**2) + (1 - eta)*exp(-4*log(2)*((x - mu)/w)**2))
    form: eta 0.4 0 1
  Voigt:  # a is the Lorentzian's width over the Gaussian's
    family: peaks
    formula: A*voigt(2*(x - mu)/w, a)
    form: a 0.4 0.001 30
  tailed:  # the exponentially modified Gaussian of chromatography; r is its sigma over its tau
    family: peaks
    formula: A*r*exp(r*(r/2 - max(3*(x - mu)/w, -30)))*erfc((r - 3*(x - mu)/w)/sqrt(2))
    form: r 1 0.03 10
  exponential:
    family: decays
    formula: A*exp(-k*(x - origin))
  sine:
    family: waves
    formula: A*sin(2*pi*(x - origin)/T + phi)
  damped sine:
    family: waves
    formula: A*exp(-k*(x - origin))*sin(2*pi*(x - origin)/T + phi)

baselines:
  nothing: ""
  a constant: y0
  a line: y0 + slope*(x - origin)
  a parabola: y0 + slope*(x - origin) + bend*(x - origin)**2
  an exponential: B*exp(-rate*(x - origin))
  an exponential and a constant: y0 + B*exp(-rate*(x - origin))

families:  # `fewest` is the least number that the catalogue has no entry for
  peaks: {fewest: 1, most: 24, baselines: 6}
  decays: {fewest: 3, most: 5, baselines: 2}
  waves: {fewest: 2, most: 8, baselines: 3}
