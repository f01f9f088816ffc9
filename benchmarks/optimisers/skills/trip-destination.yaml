description: Names the city that a traveller is going to. Use when a travel request needs a destination.
body: |
  # Trip destination

  Find the city that the traveller is going to.
  Reply with the name of the city only.
train:
  I need to get to Seoul from Chicago.: Seoul
  Book a flight from Zurich to Warsaw.: Warsaw
  Book a flight from Nairobi to Tokyo.: Tokyo
  Get me to Warsaw. I am in Chicago.: Warsaw
  I live in Delhi and want to visit Oslo.: Oslo
  Flying to Cairo after a week in Tokyo.: Cairo
  Flying to Oslo after a week in Paris.: Oslo
  Leaving Boston on Monday for Nairobi.: Nairobi
  Any seats to Athens out of Berlin?: Athens
  I live in Miami and want to visit Cairo.: Cairo
  Any seats to Denver out of Warsaw?: Denver
  Denver to Warsaw, one way, please.: Warsaw
  I need to get to Seoul from Denver.: Seoul
  Get me to Oslo. I am in Paris.: Oslo
  Leaving Nairobi on Monday for Zurich.: Zurich
  Sydney to Warsaw, one way, please.: Warsaw
held_out:
  I need to get to Lima from Tokyo.: Lima
  Any seats to Lima out of Rome?: Lima
  Get me to Sydney. I am in Dublin.: Sydney
  Get me to Zurich. I am in Sydney.: Zurich
  I live in Denver and want to visit Zurich.: Zurich
  I need to get to Toronto from Dublin.: Toronto
  Sydney to Madrid, one way, please.: Madrid
  Leaving Madrid on Monday for Paris.: Paris
  Book a flight from Warsaw to Rome.: Rome
  Leaving Athens on Monday for Miami.: Miami
  Lima to Vienna, one way, please.: Vienna
  Any seats to Athens out of Tokyo?: Athens
  Flying to Vienna after a week in Nairobi.: Vienna
  Book a flight from Nairobi to Seoul.: Seoul
  I live in Seoul and want to visit Dublin.: Dublin
  Flying to Delhi after a week in Nairobi.: Delhi
sealed:
  I live in Miami and want to visit Dublin.: Dublin
  Leaving Dublin on Monday for Prague.: Prague
  I live in Delhi and want to visit Dublin.: Dublin
  I live in Sydney and want to visit Athens.: Athens
  I live in Seoul and want to visit Denver.: Denver
  Delhi to Cairo, one way, please.: Cairo
  Get me to Rome. I am in Paris.: Rome
  I need to get to Athens from Prague.: Athens
  Book a flight from Dublin to Sydney.: Sydney
  Flying to Lisbon after a week in Prague.: Lisbon
  I live in Lisbon and want to visit Warsaw.: Warsaw
  Leaving Oslo on Monday for Cairo.: Cairo
  I need to get to Toronto from Miami.: Toronto
  Flying to Denver after a week in Lisbon.: Denver
  Cairo to Chicago, one way, please.: Chicago
  Any seats to Toronto out of Boston?: Toronto
  Book a flight from Miami to Berlin.: Berlin
  Flying to Dublin after a week in Berlin.: Dublin
  Flying to Seoul after a week in Paris.: Seoul
  I live in Athens and want to visit Toronto.: Toronto
  Athens to Prague, one way, please.: Prague
  Any seats to Delhi out of Berlin?: Delhi
  Paris to Prague, one way, please.: Prague
  Vienna to Athens, one way, please.: Athens
  Leaving Seoul on Monday for Rome.: Rome
  Get me to Zurich. I am in Toronto.: Zurich
  Chicago to Boston, one way, please.: Boston
  I live in Tokyo and want to visit Nairobi.: Nairobi
  Get me to Lima. I am in Paris.: Lima
  Get me to Prague. I am in Lima.: Prague
  Sydney to Zurich, one way, please.: Zurich
  Any seats to Oslo out of Denver?: Oslo
  Book a flight from Seoul to Denver.: Denver
  Leaving Tokyo on Monday for Paris.: Paris
  Flying to Lisbon after a week in Berlin.: Lisbon
  Any seats to Miami out of Vienna?: Miami
  Any seats to Cairo out of Berlin?: Cairo
  I need to get to Madrid from Zurich.: Madrid
  Leaving Dublin on Monday for Cairo.: Cairo
  Book a flight from Tokyo to Cairo.: Cairo
  Book a flight from Zurich to Madrid.: Madrid
  Flying to Chicago after a week in Madrid.: Chicago
  Any seats to Zurich out of Rome?: Zurich
  Prague to Lima, one way, please.: Lima
  Get me to Toronto. I am in Vienna.: Toronto
  Flying to Seoul after a week in Lisbon.: Seoul
  Leaving Rome on Monday for Oslo.: Oslo
  I need to get to Rome from Oslo.: Rome
  Any seats to Tokyo out of Oslo?: Tokyo
  Leaving Lisbon on Monday for Oslo.: Oslo
  I need to get to Dublin from Prague.: Dublin
  Get me to Paris. I am in Athens.: Paris
  Leaving Cairo on Monday for Sydney.: Sydney
  Book a flight from Delhi to Oslo.: Oslo
  Get me to Toronto. I am in Rome.: Toronto
  Get me to Zurich. I am in Nairobi.: Zurich
  Book a flight from Delhi to Nairobi.: Nairobi
  I need to get to Chicago from Warsaw.: Chicago
  Flying to Sydney after a week in Nairobi.: Sydney
  Any seats to Nairobi out of Chicago?: Nairobi
  Book a flight from Sydney to Cairo.: Cairo
  I need to get to Dublin from Vienna.: Dublin
  I need to get to Delhi from Rome.: Delhi
  I live in Lima and want to visit Delhi.: Delhi
