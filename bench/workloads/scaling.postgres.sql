CREATE TABLE scaling (
  one int NOT NULL, hundred int NOT NULL, hundredth int NOT NULL, half int NOT NULL,
  amount int NOT NULL
);
