//! One table and one backend, just enough to bind and run a select list.

use std::sync::Arc;

use pgsim_models::postgres::datum::{EnumType, SqlError, Type, Value};
use pgsim_models::postgres::expr::{self, Bound, Clock, Env, Expr, Scope, ServerFunction};
use pgsim_models::postgres::ids::RelationId;
use pgsim_workload::{Position, Refusal, sql};

pub fn select(list: &str) -> Result<sql::Select, Refusal> {
    let text = format!("SELECT {list}");
    let statements = sql::parse(&text, &Position::new("test", 1), sql::Placeholders::Pgbench)?;
    match &statements[0].kind {
        sql::StatementKind::Dml(sql::Dml::Select(query)) => match &query.body {
            sql::QueryBody::Select(select) => Ok(*select.clone()),
            other => panic!("not a plain select: {other:?}"),
        },
        other => panic!("not a query: {other:?}"),
    }
}

pub fn items(select: &sql::Select) -> impl Iterator<Item = &sql::Expr> {
    select.items.iter().map(|item| match item {
        sql::SelectItem::Expr { expr, .. } => expr,
        wildcard => panic!("not an expression: {wildcard:?}"),
    })
}

pub fn parse(text: &str) -> sql::Expr {
    items(&select(text).unwrap()).next().unwrap().clone()
}

/// Has the variable `v`, the enum `mood` and the sequence `public.ids`.
#[derive(Default)]
pub struct Table {
    pub columns: Vec<(&'static str, Type)>,
    pub notes: Vec<String>,
}

impl Table {
    pub fn new(columns: &[(&'static str, Type)]) -> Self {
        Self { columns: columns.to_vec(), notes: Vec::new() }
    }

    pub fn bind(&mut self, text: &str) -> Result<Bound, Refusal> {
        expr::bind(&parse(text), self)
    }
}

impl Scope for Table {
    fn column(&mut self, _: Option<&str>, name: &str) -> Result<Bound, Refusal> {
        let names = || self.columns.iter().map(|(name, _)| *name);
        let index = names().position(|known| known == name);
        let index = index.ok_or_else(|| Refusal::unknown("column", name, names()))?;
        Ok((Expr::Column(index), self.columns[index].1.clone()))
    }

    fn variable(&mut self, name: &str) -> Result<usize, Refusal> {
        if name == "v" { Ok(0) } else { Err(Refusal::unknown("variable", name, ["v"])) }
    }

    fn named_type(&mut self, name: &sql::Name) -> Result<Type, Refusal> {
        let labels = ["sad", "fine", "glad"].map(Into::into).to_vec();
        let mood = Type::Enum(Arc::new(EnumType { name: "mood".into(), labels }));
        (name.name == "mood").then_some(mood).ok_or(Refusal::unknown("type", &name.name, ["mood"]))
    }

    fn sequence(&mut self, name: &sql::Name) -> Result<RelationId, Refusal> {
        assert_eq!(name.to_string(), "public.ids");
        Ok(RelationId(7))
    }

    fn note(&mut self, note: String) {
        self.notes.push(note);
    }
}

#[derive(Default)]
pub struct Backend {
    pub variable: Value,
    pub now: i64,
    pub slept: i64,
    pub sequence: i64,
    pub random_state: u64,
    pub requests: Vec<(ServerFunction, Vec<Value>)>,
}

impl Env for Backend {
    fn parameter(&self, _: usize) -> &Value {
        &self.variable
    }

    fn time(&mut self, _: Clock) -> i64 {
        self.now
    }

    /// SplitMix64.
    fn random_bits(&mut self) -> u64 {
        self.random_state = self.random_state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mix = |bits: u64, shift: u32, factor: u64| (bits ^ bits >> shift).wrapping_mul(factor);
        let bits = mix(self.random_state, 30, 0xBF58_476D_1CE4_E5B9);
        mix(mix(bits, 27, 0x94D0_49BB_1331_11EB), 31, 1)
    }

    fn nextval(&mut self, _: RelationId) -> Result<i64, SqlError> {
        self.sequence += 1;
        Ok(self.sequence)
    }

    fn currval(&mut self, _: RelationId) -> Result<i64, SqlError> {
        Ok(self.sequence)
    }

    fn setval(&mut self, _: RelationId, value: i64, is_called: bool) -> Result<(), SqlError> {
        self.sequence = value - i64::from(!is_called);
        Ok(())
    }

    fn sleep(&mut self, micros: i64) -> Result<(), SqlError> {
        self.slept += micros;
        Ok(())
    }

    fn server(&mut self, function: ServerFunction, args: &[Value]) -> Result<Value, SqlError> {
        self.requests.push((function, args.to_vec()));
        Ok(Value::Int(81_920))
    }
}

impl Backend {
    /// The text of an expression's value, or of its error.
    pub fn show(&mut self, text: &str) -> String {
        let (expr, ty) = Table::default().bind(text).unwrap();
        match expr.eval(&[], self) {
            Ok(value) => ty.format(&value).as_deref().unwrap_or("NULL").into(),
            Err(error) => error.to_string(),
        }
    }
}
