-- The default cohort of docs/health-records.md, in DuckDB, from views of the OMOP tables and three of definitions:
-- sets(name, concept), units(variable, concept, unit, scale, shift, low, high) and windows(variable, earlier, later).

create temp table expanded as
select name, concept from sets
union
select name, descendant_concept_id::bigint from sets join concept_ancestor on ancestor_concept_id::bigint = concept;

delete from expanded where name = 'diabetes' and concept in (
    select concept from expanded where name in ('type_1', 'secondary', 'diabetes_in_pregnancy'));

create temp table events as
select person_id, name, condition_start_date as date, condition_start_date as until
from condition_occurrence join expanded on concept = condition_concept_id
union all
select person_id, name, drug_exposure_start_date, greatest(drug_exposure_start_date, drug_exposure_end_date)
from drug_exposure join expanded on concept = drug_concept_id;

create temp table tests as
select person_id, variable, measurement_date as date, value_as_number * scale + shift as value
from measurement join units on concept = measurement_concept_id and unit = unit_concept_id
where value_as_number * scale + shift between low and high;

create temp table screened as
with signs as (
    select person_id, date from events where name in ('diabetes', 'non_insulins')
    union all
    select person_id, date from tests where variable = 'hba1c' and value >= 6.5
), onsets as (select person_id, min(date) as onset from signs group by 1),
deaths as (select person_id, min(death_date) as death from death group by 1)
select p.person_id, onset, death, least(observation_period_end_date, death) as last_seen,
    case gender_concept_id when 8507 then 'male' when 8532 then 'female' end as sex,
    (onset - make_date(year_of_birth, month_of_birth, day_of_birth)) / 365.25 as age,
    case when onset is null then 1
        when observation_period_start_date is null or onset - observation_period_start_date < 365 or death < onset then 2
        when p.person_id in (select person_id from events where name = 'type_1') then 3
        when p.person_id in (select person_id from events where name = 'secondary') then 4
    end as broken_rule
from person p left join onsets using (person_id) left join deaths using (person_id)
left join observation_period o on o.person_id = p.person_id
    and onset between observation_period_start_date and observation_period_end_date;

create temp table entered as
select s.*, (last_seen - onset) / 365.25 as followup_years, coalesce(death = last_seen, false) as died,
    coalesce(bool_or(name = 'insulins' and date - onset <= 30 and until - onset >= -183), false) as on_insulin,
    coalesce(bool_or(name = 'non_insulins' and date - onset <= 30 and until - onset >= -183), false) as on_pills,
    coalesce(bool_or(name like '%pregnancy' and date - onset between -270 and 90), false) as pregnant
from screened s left join events using (person_id) where broken_rule is null group by all;

create temp table outcomes as
with firsts as (select person_id, name, min(date) as first from events group by all)
select e.person_id, o.name, (least(first, last_seen) - onset) / 365.25 as years,
    coalesce(first <= last_seen, false) as event, died and not coalesce(first <= last_seen, false) as competing
from entered e
cross join (values ('retinopathy'), ('kidney_disease'), ('coronary_disease'), ('stroke'), ('insulins')) o(name)
left join firsts f on f.person_id = e.person_id and f.name = o.name
where first is null or first > onset;

create temp table daily as
select person_id, variable, date - onset as day, avg(value) as value
from tests join entered using (person_id) group by all;

create temp table baseline as
with inside as (select * from daily join windows using (variable) where day between -earlier and later),
draws as (
    select person_id, arg_min(h.day, 2 * abs(h.day) + (h.day > 0)::int) as day
    from inside h join daily g using (person_id, day)
    where h.variable in ('insulin', 'c_peptide') and g.variable = 'glucose' group by 1
), candidates as (
    select person_id, variable, day, value from daily join draws using (person_id, day)
    where variable in ('glucose', 'insulin', 'c_peptide')
    union all
    select person_id, variable, day, value from inside
    where case variable
        when 'glucose' then person_id not in (select person_id from draws)
        when 'insulin' then person_id not in (select person_id from draws union select person_id from inside where variable = 'glucose')
        when 'c_peptide' then person_id not in (select person_id from draws union select person_id from inside where variable = 'glucose')
        else true end
)
select person_id, variable, arg_min(value, 2 * abs(day) + (day > 0)::int) as value
from candidates group by all;

create temp table visits as
select person_id, variable, visit, arg_min(value, 2 * abs(day - 365 * visit) + (day > 365 * visit)::int) as value
from (select *, floor(day / 365 + 0.5) as visit from daily) where visit > 0 group by all;
