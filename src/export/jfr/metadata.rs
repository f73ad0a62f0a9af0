//! The record that declares a chunk's types: a tree of elements, and a table of their strings.

use super::schema::{COMMITTED_SIZE, EventType, Field, Kind, event_types};
use super::wire::Encoder;

const METADATA_RECORD: u64 = 0;
/// Readers skip metadata whose id they have just seen, which is right while the types never vary.
const METADATA_ID: u64 = 1;

/// The types that events are made of. Each discriminant is the type's id in the file.
#[derive(Clone, Copy)]
pub(super) enum Class {
    Long = 10,
    Int,
    Boolean,
    String,
    Thread,
    ThreadGroup,
    Label,
    Category,
    ContentType,
    Timestamp,
    Timespan,
    DataAmount,
    Unsigned,
    VirtualSpace,
}

/// The whole record, which is the same in every chunk.
pub(super) fn encode() -> Encoder {
    let classes = basic_classes().into_iter().chain(event_types().map(event_class));
    let root: Element = Element::new("root")
        .child(classes.fold(Element::new("metadata"), Element::child))
        .child(Element::new("region").with("locale", "en_US").with("gmtOffset", 0));
    let (mut strings, mut tree): (Vec<&str>, Encoder) = (Vec::new(), Encoder::default());
    root.encode(&mut strings, &mut tree);

    let mut record: Encoder = Encoder::default();
    record.record(METADATA_RECORD, |out: &mut Encoder| {
        let (start, length): (u64, u64) = (0, 0);
        out.varint(start).varint(length).varint(METADATA_ID).count(strings.len());
        for string in strings {
            out.string(Some(string));
        }
        out.raw(tree.bytes());
    });
    record
}

fn basic_classes() -> [Element; 14] {
    let class =
        |id: Class, name: &str| Element::new("class").with("name", name).with("id", id as u64);
    let annotation_class = |id: Class, name: &str| {
        class(id, name).with("superType", "java.lang.annotation.Annotation")
    };
    // Readers format a value by its unit only if the unit is marked as a content type.
    let unit_class =
        |id: Class, name: &str| annotation_class(id, name).child(annotation(Class::ContentType));
    let value = || field("value", Class::String);
    [
        class(Class::Long, "long"),
        class(Class::Int, "int"),
        class(Class::Boolean, "boolean"),
        class(Class::String, "java.lang.String"),
        class(Class::Thread, "java.lang.Thread")
            .child(field("osName", Class::String))
            .child(field("osThreadId", Class::Long))
            .child(field("javaName", Class::String))
            .child(field("javaThreadId", Class::Long))
            .child(field("group", Class::ThreadGroup))
            .child(field("virtual", Class::Boolean)),
        class(Class::ThreadGroup, "jdk.types.ThreadGroup")
            .child(field("parent", Class::ThreadGroup))
            .child(field("name", Class::String)),
        annotation_class(Class::Label, "jdk.jfr.Label").child(value()),
        annotation_class(Class::Category, "jdk.jfr.Category").child(value().with("dimension", 1)),
        annotation_class(Class::ContentType, "jdk.jfr.ContentType"),
        unit_class(Class::Timestamp, "jdk.jfr.Timestamp").child(value()),
        unit_class(Class::Timespan, "jdk.jfr.Timespan").child(value()),
        unit_class(Class::DataAmount, "jdk.jfr.DataAmount").child(value()),
        unit_class(Class::Unsigned, "jdk.jfr.Unsigned"),
        class(Class::VirtualSpace, "jdk.types.VirtualSpace").child(event_field(COMMITTED_SIZE)),
    ]
}

fn event_class(event: &EventType) -> Element {
    let category: Element = annotation(Class::Category)
        .with("value-0", "Java Virtual Machine")
        .with("value-1", "GC")
        .with("value-2", event.topic);
    let class: Element = Element::new("class")
        .with("name", event.name)
        .with("id", event.id)
        .with("superType", "jdk.jfr.Event")
        .child(annotation(Class::Label).with("value", event.label))
        .child(category);
    event.fields().map(event_field).fold(class, Element::child)
}

fn event_field(Field { name, label, kind }: Field) -> Element {
    let measure =
        |of: Class, unit: &str| field(name, Class::Long).child(annotation(of).with("value", unit));
    let element: Element = match kind {
        Kind::Timestamp => measure(Class::Timestamp, "TICKS"),
        Kind::Length => measure(Class::Timespan, "TICKS"),
        Kind::Time => measure(Class::Timespan, "NANOSECONDS"),
        Kind::Bytes => measure(Class::DataAmount, "BYTES"),
        Kind::Count => field(name, Class::Long),
        Kind::Space => field(name, Class::VirtualSpace),
        Kind::Id => field(name, Class::Int).child(annotation(Class::Unsigned)),
        Kind::Flag => field(name, Class::Boolean),
        Kind::Text => field(name, Class::String),
        Kind::Thread => field(name, Class::Thread),
    };
    element.child(annotation(Class::Label).with("value", label))
}

fn field(name: &str, of: Class) -> Element {
    let field: Element = Element::new("field").with("name", name).with("class", of as u64);
    match of {
        Class::Thread | Class::ThreadGroup => field.with("constantPool", true),
        _ => field,
    }
}

fn annotation(of: Class) -> Element {
    Element::new("annotation").with("class", of as u64)
}

struct Element {
    name: &'static str,
    attributes: Vec<(&'static str, String)>,
    children: Vec<Element>,
}

impl Element {
    fn new(name: &'static str) -> Self {
        Self { name, attributes: Vec::new(), children: Vec::new() }
    }

    fn with(mut self, key: &'static str, value: impl ToString) -> Self {
        self.attributes.push((key, value.to_string()));
        self
    }

    fn child(mut self, child: Self) -> Self {
        self.children.push(child);
        self
    }

    /// Writes each string as its index in `strings`, which gains those that it lacks.
    fn encode<'a>(&'a self, strings: &mut Vec<&'a str>, out: &mut Encoder) {
        let mut index = |string| {
            strings.iter().position(|known: &&str| *known == string).unwrap_or_else(|| {
                strings.push(string);
                strings.len() - 1
            })
        };
        out.count(index(self.name)).count(self.attributes.len());
        for (key, value) in &self.attributes {
            out.count(index(key)).count(index(value));
        }
        out.count(self.children.len());
        self.children.iter().for_each(|child: &Element| child.encode(strings, out));
    }
}
