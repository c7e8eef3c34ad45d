//! `CREATE TABLE` and `CREATE DOMAIN`.

use sqlparser::ast as sp;

use crate::sql::*;

/// The words that end a column's default, though some could continue an expression.
#[rustfmt::skip]
const AFTER_DEFAULT: &[&str] = &[
    "not", "null", "collate", "constraint", "check", "unique", "primary", "references", "generated",
];

impl Reader<'_> {
    pub(super) fn create_table(&mut self, persistence: Persistence) -> Parsed<StatementKind> {
        let if_not_exists = self.eat("if not exists");
        self.check_unreserved()?;
        let name = self.name()?;
        let mut table = CreateTable {
            name,
            if_not_exists,
            persistence,
            elements: Vec::new(),
            constraints: Vec::new(),
            options: Vec::new(),
            partition_by: None,
            inherits: Vec::new(),
            column_changes: Vec::new(),
            partition_of: None,
        };
        let has_query = self.sees("as") || self.item_length(&["as"]) < self.item_length(&[]);
        if has_query {
            return self.create_table_as(table);
        }
        if let Some(parent) = self.after("partition of", Self::name)? {
            if self.sees("(") {
                self.tuple(|reader| reader.partition_element(&mut table))?;
            }
            table.partition_of = Some((parent, self.partition_bound()?));
        } else if !self.eat("( )") {
            self.tuple(|reader| reader.table_element(&mut table))?;
        }
        table.inherits = self.after("inherits", |it| it.tuple(Self::name))?.unwrap_or_default();
        table.partition_by = self.after("partition by", Self::partition_by)?;
        table.options = self.table_options()?;
        Ok(StatementKind::CreateTable(Box::new(table)))
    }

    fn create_table_as(&mut self, table: CreateTable) -> Parsed<StatementKind> {
        let (columns, options) = (self.optional_columns()?, self.table_options()?);
        self.expect("as")?;
        let rest = self.rest();
        let length = (0..rest.len()).find(|&at| {
            let is_last = |words| tokens::leading(&rest[at..], words) == Some(rest.len() - at);
            is_last("with data") || is_last("with no data")
        });
        let tree = self.query_tree(length.unwrap_or(rest.len()))?;
        let Dml::Select(query) = self.lower().dml(&tree)? else {
            return Err(unsupported("a table made from anything but a query"));
        };
        let with_data = self.eat_any(&["with data", "with no data"]) != Some("with no data");
        let CreateTable { name, if_not_exists, persistence, .. } = table;
        let query = *query;
        let table =
            CreateTableAs { name, if_not_exists, persistence, columns, options, query, with_data };
        Ok(StatementKind::CreateTableAs(Box::new(table)))
    }

    fn table_options(&mut self) -> Parsed<Options> {
        if let Some(method) = self.after("using", Self::identifier)?.filter(|it| it != "heap") {
            return Err(self.here(unsupported(format!("the table access method {method}"))));
        }
        let options = self.storage_options()?;
        self.eat("without oids");
        if !self.eat("on commit preserve rows") && self.sees("on commit") {
            return Err(self.here(unsupported("a table that is emptied or dropped ON COMMIT")));
        }
        self.tablespace("tablespace")?;
        Ok(options)
    }

    fn table_element(&mut self, table: &mut CreateTable) -> Parsed<()> {
        if self.sees_constraint() {
            table.constraints.push(self.table_constraint()?);
        } else if self.eat("like") {
            table.elements.push(TableElement::Like(self.like()?));
        } else {
            table.elements.push(TableElement::Column(self.column(&mut table.constraints)?));
        }
        Ok(())
    }

    fn partition_element(&mut self, table: &mut CreateTable) -> Parsed<()> {
        if self.sees_constraint() {
            return self.table_constraint().map(|constraint| table.constraints.push(constraint));
        }
        let name = self.identifier()?;
        self.eat("with options");
        let column = self.column_clauses(name, Type::Text, &mut table.constraints)?;
        let default = column.default.map(|default| ColumnChange::Default(Some(default)));
        let changes =
            default.into_iter().chain(column.not_null.then_some(ColumnChange::NotNull(true)));
        table.column_changes.extend(changes.map(|change| (column.name.clone(), change)));
        Ok(())
    }

    fn like(&mut self) -> Parsed<Like> {
        #[rustfmt::skip]
        let parts = [
            "all", "defaults", "constraints", "indexes", "identity", "generated", "storage",
            "comments", "compression", "statistics",
        ];
        let table = self.name()?;
        let mut choices = Vec::new();
        while let Some(including) = self.choose(&[("including", true), ("excluding", false)]) {
            choices.push((self.expect_choice(&parts.map(|part| (part, part)))?, including));
        }
        let copies = |part| {
            choices.iter().rev().find(|it| it.0 == part || it.0 == "all").is_some_and(|it| it.1)
        };
        Ok(Like {
            table,
            defaults: copies("defaults"),
            constraints: copies("constraints"),
            indexes: copies("indexes"),
            identity: copies("identity"),
            generated: copies("generated"),
            storage: copies("storage"),
            compression: copies("compression"),
        })
    }

    /// A column's definition. The constraints written on it are added to `constraints`.
    pub(super) fn column(&mut self, constraints: &mut Vec<Constraint>) -> Parsed<Column> {
        let name = self.new_column_name()?;
        self.typed_column(name, constraints)
    }

    fn typed_column(&mut self, name: String, constraints: &mut Vec<Constraint>) -> Parsed<Column> {
        let written = self.data_type()?;
        self.column_clauses(name, written, constraints)
    }

    fn column_clauses(
        &mut self,
        name: String,
        written: Type,
        constraints: &mut Vec<Constraint>,
    ) -> Parsed<Column> {
        let serial = serial_type(&written);
        let mut column = Column {
            name,
            not_null: serial.is_some(),
            default: serial.is_some().then_some(ColumnDefault::Serial),
            data_type: serial.unwrap_or(written),
            collation: None,
            storage: None,
            compression: None,
        };
        let mut is_nullable = false;
        loop {
            if is_nullable && column.not_null {
                let message = format!("the column \"{}\" is both NULL and NOT NULL", column.name);
                return Err(self.here(Refusal::new(message, "keep only one")));
            }
            let name = self.after("constraint", Self::identifier)?;
            is_nullable |= self.sees("null");
            match self.constraint(name, Some(&column.name))? {
                Some(constraint) => constraints.push(constraint),
                None if self.column_clause(&mut column)? => {}
                None => return Ok(column),
            }
        }
    }

    /// Reads one clause that is not a [`Constraint`], if one comes next.
    fn column_clause(&mut self, column: &mut Column) -> Parsed<bool> {
        let clauses =
            ["not null", "null", "collate", "storage", "compression", "default", "generated"];
        match self.eat_any(&clauses) {
            None => return Ok(false),
            Some("not null") => column.not_null = true,
            Some("null") => {}
            Some("collate") => column.collation = Some(self.bare_name()?),
            Some("storage") => column.storage = Some(self.storage()?),
            Some("compression") => column.compression = Some(self.identifier()?),
            Some(_) if column.default.is_some() => {
                let message = format!("the column \"{}\" has two defaults", column.name);
                return Err(self.here(Refusal::new(message, "keep only one")));
            }
            Some("default") => {
                column.default = Some(ColumnDefault::Expr(self.expr_before(AFTER_DEFAULT)?));
            }
            Some(_) => {
                column.default = Some(self.generated()?);
                column.not_null |= matches!(column.default, Some(ColumnDefault::Identity { .. }));
            }
        }
        Ok(true)
    }

    pub(super) fn storage(&mut self) -> Parsed<Storage> {
        self.expect_choice(&[
            ("plain", Storage::Plain),
            ("external", Storage::External),
            ("extended", Storage::Extended),
            ("main", Storage::Main),
        ])
    }

    fn partition_by(&mut self) -> Parsed<PartitionBy> {
        let strategy = self.expect_choice(&[
            ("range", PartitionStrategy::Range),
            ("hash", PartitionStrategy::Hash),
            ("list", PartitionStrategy::List),
        ])?;
        Ok(PartitionBy { strategy, keys: self.tuple(|reader| Ok(reader.index_key()?.expr))? })
    }

    pub(super) fn partition_bound(&mut self) -> Parsed<PartitionBound> {
        if self.eat("default") {
            return Ok(PartitionBound::Default);
        }
        self.expect("for values")?;
        if self.eat("in") {
            return Ok(PartitionBound::List(self.tuple(Self::expr)?));
        }
        if self.eat("with") {
            let options = self.utility_options()?.only("partition", &["modulus", "remainder"])?;
            let figure = |name| options.get(name).and_then(|text| text.parse::<u32>().ok());
            return match (figure("modulus"), figure("remainder")) {
                (Some(modulus), Some(remainder)) if remainder < modulus => {
                    Ok(PartitionBound::Hash { modulus, remainder })
                }
                _ => Err(Refusal::new(
                    "the bound of the hash partition is not valid",
                    "give a MODULUS and a smaller REMAINDER",
                )),
            };
        }
        Ok(PartitionBound::Range { from: self.range_bound("from")?, to: self.range_bound("to")? })
    }

    fn range_bound(&mut self, word: &str) -> Parsed<Vec<RangeBound>> {
        self.expect(word)?;
        let ends = [("minvalue", RangeBound::MinValue), ("maxvalue", RangeBound::MaxValue)];
        self.tuple(|it| it.choose(&ends).map_or_else(|| it.expr().map(RangeBound::Value), Ok))
    }

    pub(super) fn create_domain(&mut self) -> Parsed<StatementKind> {
        let name = self.name()?;
        self.eat("as");
        let mut constraints = Vec::new();
        let Column { data_type: base, not_null, default, collation, .. } =
            self.typed_column("value".to_owned(), &mut constraints)?;
        let default = match default {
            None => None,
            Some(ColumnDefault::Expr(default)) => Some(default),
            Some(_) => return Err(unsupported("a domain that generates its values")),
        };
        let domain = CreateDomain { name, base, not_null, default, collation, constraints };
        Ok(StatementKind::CreateDomain(Box::new(domain)))
    }
}

fn serial_type(written: &Type) -> Option<Type> {
    let Type::Named(Name { schema: None, name }) = written else { return None };
    match name.as_str() {
        "smallserial" | "serial2" => Some(Type::Int2),
        "serial" | "serial4" => Some(Type::Int4),
        "bigserial" | "serial8" => Some(Type::Int8),
        _ => None,
    }
}

pub(super) fn select_into(query: Query, into: &sp::SelectInto) -> Parsed<StatementKind> {
    let parts = match &into.targets[..] {
        [sp::Expr::Identifier(name)] => std::slice::from_ref(name),
        [sp::Expr::CompoundIdentifier(parts)] => parts,
        _ => return Err(unsupported("SELECT INTO anything but one table")),
    };
    Ok(StatementKind::CreateTableAs(Box::new(CreateTableAs {
        name: lower::name_of(parts.iter().map(|part| part.value.clone()).collect())?,
        if_not_exists: false,
        persistence: match (into.temporary, into.unlogged) {
            (true, _) => Persistence::Temporary,
            (_, true) => Persistence::Unlogged,
            _ => Persistence::Logged,
        },
        columns: Vec::new(),
        options: Vec::new(),
        query,
        with_data: true,
    })))
}
