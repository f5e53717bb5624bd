# India's National Family Health Survey, as the DHS Program's Stata recode files.
#
# An item is one raw column. `label` is part of that column's label, and finds it if it has another name.
# `codes` maps answers; `valid` bounds a number, which is then divided by `per`. Anything else is missing:
# `special` lists the codes that the dictionaries give for that.

codings:
  - &yes_no {codes: {0: false, 1: true}, special: [9]}
  - &illness {codes: {0: false, 1: true}, special: [8]}
  - &food {codes: {0: never, 1: daily, 2: weekly, 3: occasionally}}
  - &whole {valid: [0, 99999999]}
  - &systolic {valid: [50, 300], special: [994, 995, 996, 999]}
  - &diastolic {valid: [20, 200], special: [994, 995, 996, 999]}
  - &bmi {label: body mass index, valid: [1000, 6000], per: 100, special: [9998, 9999]}
  - &haemoglobin {label: hemoglobin level, valid: [20, 250], per: 10, special: [994, 995, 996, 998, 999]}

items:
  cluster: {<<: *whole, label: cluster number}
  household: {<<: *whole, label: household number}
  line: {<<: *whole, label: line number}
  interview_weight: {label: sample weight, valid: [0, 2000000000], per: 1000000}
  psu: {<<: *whole, label: primary sampling unit}
  stratum: {<<: *whole, label: strat}
  age: {label: current age, valid: [0, 95]}
  pregnant: {label: currently pregnant, codes: {0: false, 1: true}}
  diagnosed: {<<: *illness, label: diabetes}
  asthma: {<<: *illness, label: asthma}
  thyroid: {<<: *illness, label: thyro}  # one dictionary cuts the word short
  heart_disease: {<<: *illness, label: heart}
  cancer: {<<: *illness, label: cancer}
  milk: {<<: *food, label: milk}
  pulses: {<<: *food, label: pulses}
  leafy_vegetables: {<<: *food, label: leafy}
  fruit: {<<: *food, label: fruit}
  eggs: {<<: *food, label: eggs}
  fish: {<<: *food, label: fish}
  meat: {<<: *food, label: chicken}
  fried_food: {<<: *food, label: fried}
  aerated_drinks: {<<: *food, label: aerated}
  drinks_alcohol: {<<: *yes_no, label: alcohol, special: []}
  cigarettes: {<<: *yes_no, label: cigarettes}
  bidis: {<<: *yes_no, label: bidis, special: []}
  pipe: {<<: *yes_no, label: pipe}
  cigars: {<<: *yes_no, label: cigar}
  hookah: {<<: *yes_no, label: hookah, special: []}
  education:
    {label: educational level, codes: {0: no schooling, 1: primary, 2: secondary, 3: higher}, special: [9]}
  wealth: {label: wealth index, codes: {1: poorest, 2: poorer, 3: middle, 4: richer, 5: richest}}
  residence: {label: place of residence, codes: {1: urban, 2: rural}}
  eligible_woman: {<<: *yes_no, label: eligibility for female interview, special: []}
  eligible_man: {<<: *yes_no, label: eligibility for male interview, special: []}
  bmi_woman: *bmi
  bmi_man: *bmi
  haemoglobin_woman: *haemoglobin
  haemoglobin_man: *haemoglobin
  first_systolic: {<<: *systolic, label: first systolic}
  second_systolic: {<<: *systolic, label: second systolic}
  third_systolic: {<<: *systolic, label: third systolic}
  first_diastolic: {<<: *diastolic, label: first diastolic}
  second_diastolic: {<<: *diastolic, label: second diastolic}
  third_diastolic: {<<: *diastolic, label: third diastolic}
  on_pressure_medicine: {<<: *yes_no, label: prescribed medicine}
  random_glucose: {label: glucose level, valid: [20, 499], per: 18, special: [995, 996, 998, 999]}
  tuberculosis: {<<: *yes_no, label: suffers from tb, special: []}
  religion:
    label: religion
    codes: {1: Hindu, 2: Muslim, 3: Christian, 4: other, 5: other, 6: other, 7: other, 8: other, 9: other, 96: other}
  caste:
    label: caste
    codes: {1: scheduled caste, 2: scheduled tribe, 3: other backward class, 4: none of these}
    special: [8]
  household_structure: {label: household structure, codes: {1: nuclear, 2: non-nuclear}}
  refrigerator: {<<: *yes_no, label: refrigerator}
  bicycle: {<<: *yes_no, label: bicycle}
  motorbike: {<<: *yes_no, label: motorcycle}
  car: {<<: *yes_no, label: car/truck}
  livestock: {<<: *yes_no, label: livestock}
  indoor_smoking:
    label: smoke inside
    codes: {0: never, 1: daily, 2: weekly, 3: monthly, 4: less than monthly}
    special: [9]
  cooking_fuel:
    label: cooking fuel
    codes: &fuels
      {1: electricity, 2: &gas gas or kerosene, 4: *gas, 5: *gas, 6: &coal "coal, crops or dung", 7: *coal,
       8: &wood wood or straw, 9: *wood, 10: *coal, 11: *coal, 95: other, 96: other}
    special: [99]
  water_source:
    label: source of drinking water
    special: [99]
  water_minutes: {label: time to get to water, valid: [0, 900], codes: {996: 0}, special: [998, 999]}

# Variables made of several items, from whichever of them are known.
any:
  smokes: [cigarettes, bidis, pipe, cigars, hookah]
  in_member_file: [eligible_woman, eligible_man]
mean:
  bmi: [bmi_woman, bmi_man]
  haemoglobin: [haemoglobin_woman, haemoglobin_man]
  systolic: [first_systolic, second_systolic, third_systolic]
  diastolic: [first_diastolic, second_diastolic, third_diastolic]

# Each item's column, in the women's (IR), men's (MR) and household-member (PR) files of both rounds.
columns:
  women: &women
    {cluster: v001, household: v002, line: v003, interview_weight: v005, psu: v021, stratum: v022, age: v012,
     pregnant: v213, education: v106, wealth: v190, residence: v025, cigarettes: v463a, pipe: v463b}
  men: &men
    {cluster: mv001, household: mv002, line: mv003, interview_weight: mv005, psu: mv021, stratum: mv022,
     age: mv012, education: mv106, wealth: mv190, residence: mv025, cigarettes: mv463a}
  members: &members
    {cluster: hv001, household: hv002, line: hvidx, eligible_woman: hv117, eligible_man: hv118,
     bmi_woman: ha40, bmi_man: hb40, haemoglobin_woman: ha53, haemoglobin_man: hb53,
     household_structure: shstruc, refrigerator: hv209, bicycle: hv210, motorbike: hv211, car: hv212,
     livestock: hv246, indoor_smoking: hv252, cooking_fuel: hv226, water_source: hv201, water_minutes: hv204}

rounds:
  nfhs4:
    cycle: 2015-2016
    versions: "01234"  # the last character of IAIR74FL.DTA's number, oldest first
    women:
      {<<: *women, diagnosed: s723a, asthma: s723b, thyroid: s723c, heart_disease: s723d, cancer: s723e,
       milk: s726a, pulses: s726b, leafy_vegetables: s726c, fruit: s726d, eggs: s726e, fish: s726f, meat: s726g,
       fried_food: s726h, aerated_drinks: s726i, drinks_alcohol: s716, bidis: s707, cigars: v463e, hookah: s710c}
    # No dictionary of this file was at hand, so its names are held to their labels as it is read.
    unverified: [men]
    men:
      {<<: *men, diagnosed: sm622a, asthma: sm622b, thyroid: sm622c, heart_disease: sm622d, cancer: sm622e,
       milk: sm625a, pulses: sm625b, leafy_vegetables: sm625c, fruit: sm625d, eggs: sm625e, fish: sm625f,
       meat: sm625g, fried_food: sm625h, aerated_drinks: sm625i, drinks_alcohol: sm615, bidis: sm606}
    members:
      <<: *members
      tuberculosis: sh24
      religion: sh34
      caste: sh36
      first_systolic: shb16s
      first_diastolic: shb16d
      second_systolic: shb23s
      second_diastolic: shb23d
      third_systolic: shb27s
      third_diastolic: shb27d
      on_pressure_medicine: shb19
      random_glucose: shb70
      water_source:
        column: hv201
        codes:
          {11: &piped piped or purified, 12: *piped, 13: *piped, 72: *piped, 21: protected, 31: protected,
           41: protected, 61: protected, 62: protected, 32: unprotected, 42: unprotected, 43: unprotected,
           51: unprotected, 71: bottled, 96: other}
  nfhs5:
    cycle: 2019-2021
    versions: ABCDE
    women:
      {<<: *women, diagnosed: s728a, asthma: {column: s728c, label: chronic resp}, thyroid: s728d,
       heart_disease: s728e, cancer: s728f,
       milk: s731a, pulses: s731b, leafy_vegetables: s731c, fruit: s731d, eggs: s731e, fish: s731f, meat: s731g,
       fried_food: s731h, aerated_drinks: s731i, drinks_alcohol: s720, cigars: v463f, hookah: v463g,
       bidis: {column: s708, codes: {1: true, 2: true, 3: false}}}
    men:
      {<<: *men, diagnosed: sm627a, asthma: {column: sm627c, label: chronic resp}, thyroid: sm627d,
       heart_disease: sm627e, cancer: sm627f,
       milk: sm630a, pulses: sm630b, leafy_vegetables: sm630c, fruit: sm630d, eggs: sm630e, fish: sm630f,
       meat: sm630g, fried_food: sm630h, aerated_drinks: sm630i, drinks_alcohol: sm619, pipe: mv463b,
       cigars: mv463e, hookah: mv463f, bidis: {column: sm607, codes: {0: false, 1: true, 2: true}}}
    members:
      <<: *members
      tuberculosis: sh29
      religion: sh47
      caste: sh49
      first_systolic: shb18s
      first_diastolic: shb18d
      second_systolic: shb25s
      second_diastolic: shb25d
      third_systolic: shb29s
      third_diastolic: shb29d
      on_pressure_medicine: shb21
      random_glucose: shb74
      cooking_fuel: {column: hv226, codes: {<<: *fuels, 3: *gas}}
      water_source:
        column: hv201
        codes:
          {11: *piped, 12: *piped, 13: *piped, 14: *piped, 92: *piped, 21: protected, 31: protected,
           41: protected, 61: protected, 62: protected, 32: unprotected, 42: unprotected, 43: unprotected,
           51: unprotected, 71: bottled, 96: other}
