entities:
  ORG: a company or another organization
  PERSON: a person
  PLACE: a city, region or country
relations:
  works_for: {head: PERSON, tail: ORG, template: "{head} works for {tail}."}
  founded: {head: PERSON, tail: ORG, template: "{head} founded {tail}."}
  based_in: {head: ORG, tail: PLACE, template: "{head} is based in {tail}."}
  owns: {head: ORG, tail: ORG, template: "{head} owns {tail}."}
  supplies: {head: ORG, tail: ORG, template: "{head} supplies {tail}."}
