\set id random(1, 1000000)
SELECT * FROM facts
  JOIN dim1 ON dim1.id = facts.k1
  JOIN dim2 ON dim2.id = facts.k1
  JOIN dim3 ON dim3.id = facts.k1
  JOIN dim4 ON dim4.id = facts.k1
  JOIN dim5 ON dim5.id = facts.k1
  JOIN dim6 ON dim6.id = facts.k1
  JOIN dim7 ON dim7.id = facts.k1
  JOIN dim8 ON dim8.id = facts.k1
  JOIN dim9 ON dim9.id = facts.k1
  JOIN dim10 ON dim10.id = facts.k1
WHERE facts.id = :id;
