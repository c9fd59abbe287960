set search_path = mart, raw;
create view loads as select id, sum(grams) as grams from parcels where heavy(weight) group by id;
create view remote as select * from dblink('host=db password=not-a-real-one', 'select 1') as t (n int);
create temporary table staged as select id, remark from parcels;
create table remarks (id int, remark text);
insert into remarks select * from staged;
update remarks set remark = upper(u.remark) from undeclared u where u.id = remarks.id;
create view totals as select sum(grams) as grams from loads;
